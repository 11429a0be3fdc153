# The cross product, and the exponential of a matrix.
own: &all [linalg_cross, linalg_matrix_exp]
complex: *all
