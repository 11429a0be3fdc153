# Eigenvalues and singular values, which take iterations.
own: &own [linalg_eig, linalg_eig.out, _linalg_eigvals, linalg_eigvals.out]
shared: &shared [_linalg_eigh, _linalg_svd]
shared_if_present: &newer [linalg_matrix_sqrth, linalg_polar]
complex: [*own, *shared, *newer]
