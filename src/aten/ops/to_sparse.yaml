# From dense tensors to sparse ones. sparse.yaml has the operators on those.
any_dtype: true
shared:
  - _to_sparse
  - _to_sparse.sparse_dim
