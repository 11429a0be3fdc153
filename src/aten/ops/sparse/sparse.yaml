# Sparse COO tensors. Their indices and values are dense tensors, whose operators check the dtypes.
layout: Sparse
any_dtype: true
as_dense:
  - _copy_from_and_resize
own:
  - _coalesce
  - add.out
  - mul.out
  - index_select
  - sparse_mask
  - _sparse_mask_projection
shared_using_indices:
  - [_to_dense, _to_sparse, _to_sparse.sparse_dim]
  - [_to_sparse_csr, _to_sparse_csc, _to_sparse_bsr, _to_sparse_bsc]
  - [narrow_copy, sum, sum.dim_IntList, mul.Tensor, mul_.Tensor]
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
  - [_sparse_broadcast_to, view_as_real, view_as_complex]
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
  - permute
  - unsqueeze
  - mv
  - nan_to_num
  - nan_to_num_
  - nan_to_num.out
  # Arithmetic
  - add.Tensor
  - add_.Tensor
  - sub.Tensor
  - sub_.Tensor
  - sub.out
  - [div.Tensor, div_.Tensor, div.out]
  - [div.Tensor_mode, div_.Tensor_mode, div.out_mode]
  - [floor_divide, floor_divide_.Tensor, floor_divide.out]
  - [pow.Tensor_Scalar, pow.Tensor_Scalar_out, any]
  - [native_norm, native_norm.ScalarOpt_dim_dtype, norm.ScalarOpt_dim, norm.ScalarOpt_dim_dtype]
