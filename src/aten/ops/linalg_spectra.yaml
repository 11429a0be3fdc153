# Eigenvalues and singular values, which take iterations.
own: [linalg_eig, linalg_eig.out, _linalg_eigvals, linalg_eigvals.out]
shared: [_linalg_eigh, _linalg_svd]
complex:
  [linalg_eig, linalg_eig.out, _linalg_eigvals, linalg_eigvals.out, _linalg_eigh, _linalg_svd]
