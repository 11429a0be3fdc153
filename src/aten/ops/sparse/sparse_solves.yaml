# Linear systems whose matrix is sparse.
layout: SparseCsr
any_dtype: true
own: [triangular_solve.X]
