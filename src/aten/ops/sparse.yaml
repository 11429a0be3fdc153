# Sparse COO tensors. Their indices and values are dense tensors, whose operators check the dtypes.
layout: Sparse
any_dtype: true
as_dense:
  - _copy_from_and_resize
own:
  - _coalesce
  - add.out
  - sparse_mask
shared:
  # Making and copying
  - _sparse_coo_tensor_with_dims
  - _sparse_coo_tensor_with_dims_and_tensors
  - empty.memory_format
  - empty_like
  - zeros.out
  - zero_
  - clone
  - copy_
  - copy_sparse_to_sparse_
  - resize_as_sparse_
  - sparse_resize_
  - sparse_resize_and_clear_
  - _to_dense
  - _to_sparse
  - _to_sparse.sparse_dim
  # Parts
  - sparse_dim
  - dense_dim
  - _dimI
  - _dimV
  - _nnz
  - is_coalesced
  - _coalesced_
  - indices
  - values
  - _indices
  - _values
  # PyTorch's defaults for these suit only dense tensors.
  - cat
  - narrow_copy
  - permute
  - unsqueeze
  - sum
  - sum.dim_IntList
  - abs
  - abs_
  - abs.out
  - isinf
  - mv
  - nan_to_num
  - nan_to_num_
  - nan_to_num.out
  - deg2rad
  - deg2rad_
  - deg2rad.out
  - rad2deg
  - rad2deg_
  - rad2deg.out
  # Arithmetic
  - add.Tensor
  - add_.Tensor
  - sub.Tensor
  - sub_.Tensor
  - sub.out
  - neg
  - neg_
  - neg.out
