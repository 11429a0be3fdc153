# The cross and outer products, linear combinations, and the exponential of a matrix.
own: &all
  - addr
  - linalg_cross
  - linalg_matrix_exp
  - _compute_linear_combination
  - _compute_linear_combination.out
complex: *all
