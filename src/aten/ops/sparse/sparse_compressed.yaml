# Sparse CSR, CSC, BSR and BSC tensors.
layout: SparseCsr
any_dtype: true
own: [empty.memory_format, add.out, _to_sparse, _to_sparse_bsr, _to_sparse_bsc]
shared_using_indices:
  - [_to_dense, _to_sparse.sparse_dim, _to_sparse_csr, _to_sparse_csc]
  - [select.int, select_copy.int, sparse_mask, sum, sum.dim_IntList]
shared:
  # Making and copying
  - [empty_like, clone, copy_, resize_, resize_as_sparse_]
  - [zero_, fill_.Scalar, normal_]
  # Parts
  - [sparse_dim, dense_dim, _nnz, values, crow_indices, col_indices, ccol_indices, row_indices]
  # Arithmetic
  - [add.Tensor, add_.Tensor, mul.Tensor, mul_.Tensor, mul.out, mul.Scalar, mul_.Scalar]
  - [angle, angle.out, _conj_physical, conj_physical_]
