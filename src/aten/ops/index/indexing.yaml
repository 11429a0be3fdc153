# Reading and writing the elements that tensors of indices or masks select, for every dtype.
any_dtype: true
own:
  - put_
  - index_select
  - index_select.out
  - masked_select
  - masked_select.out
  - masked_scatter_
  - repeat_interleave.Tensor
shared:
  - index.Tensor
  - index_copy
  - index_fill_.int_Scalar
  - index_fill_.int_Tensor
  - take
  - take.out
  - gather
  - scatter.src
  - scatter.value
