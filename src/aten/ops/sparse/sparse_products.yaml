# Matrix products in which a factor is sparse, or of which only some elements are wanted.
layout: [Sparse, SparseCsr]
any_dtype: true
own:
  - mm
  - mm.out
  - addmm
  - addmm_
  - addmm.out
  - addmv
  - addmv.out
  - bmm
  - bmm.out
  - hspmm
  - hspmm.out
  - sspaddmm.out
  - _sparse_sparse_matmul
  - sparse_sampled_addmm
  - sparse_sampled_addmm.out
  - _sparse_mm_reduce_impl
  - _sparse_mm_reduce_impl_backward
