# Sums, products and softmax over the entries of a sparse tensor.
layout: [Sparse, SparseCsr]
any_dtype: true
own:
  - _sparse_sum_backward
  - _sparse_csr_sum.dim_dtype
  - _sparse_csr_prod.dim_dtype
  - _sparse_softmax
  - _sparse_softmax_backward_data
  - _sparse_log_softmax
  - _sparse_log_softmax_backward_data
