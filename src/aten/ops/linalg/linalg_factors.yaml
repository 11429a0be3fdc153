# Factorisations that take a fixed number of steps, and the solves, inverses and determinants that
# PyTorch builds on them.
shared: &all
  - linalg_cholesky_ex
  - cholesky_inverse
  - cholesky_inverse.out
  - linalg_lu_factor_ex
  - linalg_lu
  - lu_unpack
  - linalg_lu_solve
  - _linalg_solve_ex
  - linalg_inv_ex
  - _linalg_det
  - _linalg_slogdet
  - triangular_solve
  - linalg_solve_triangular
  - linalg_solve_triangular.out
  - geqrf
  - geqrf.a
  - linalg_qr
  - linalg_householder_product
  - linalg_householder_product.out
  - ormqr
  - ormqr.out
  - linalg_ldl_factor_ex
  - linalg_ldl_solve
shared_if_present: &some [cholesky, cholesky.out]
complex: [*all, *some]
