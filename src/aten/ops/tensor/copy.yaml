# Copies, transfers and fills, for every dtype.
any_dtype: true
own:
  - _copy_from
  - _copy_from_and_resize
  - _local_scalar_dense
  - fill_.Scalar
  - fill_.Tensor
  - zero_
