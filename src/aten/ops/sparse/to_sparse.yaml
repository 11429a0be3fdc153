# From dense tensors to sparse ones, and between the dense tensors that hold their indices.
any_dtype: true
own:
  - _convert_indices_from_coo_to_csr
  - _convert_indices_from_csr_to_coo
  - _validate_compressed_sparse_indices
shared:
  - _to_sparse
  - _to_sparse.sparse_dim
  - _to_sparse_csr
  - _to_sparse_csc
  - _to_sparse_bsr
  - _to_sparse_bsc
