# Nested tensors of the strided layout. PyTorch composes most of their operators from dense ones.
layout: NestedTensor
any_dtype: true
as_dense:
  - _fused_sdp_choice
  - _native_multi_head_attention
  - _transformer_encoder_layer_fwd
own:
  - [add.Tensor, mul.Tensor]
  - [native_layer_norm, native_layer_norm_backward]
  - [to_padded_tensor, _transform_bias_rescale_qkv]
shared:
  # Making and copying
  - [_nested_from_padded_and_nested_example, _to_copy, alias, clone, copy_, detach]
  - [empty_like, ones_like, fill_.Scalar, fill_.Tensor, normal_, zero_]
  # Parts and views
  - [_nested_tensor_size, _nested_tensor_storage_offsets, _nested_tensor_strides, is_same_size]
  - [values, view, select.int, _nested_select_backward, unbind.int, narrow, chunk, split_with_sizes]
  - [cat, transpose.int, squeeze, squeeze.dim, squeeze.dims, unsqueeze]
  # Elementwise
  - [add_.Tensor, sub.Tensor, mul.Scalar, mul_.Tensor, mul_.Scalar, div.Tensor, div.Scalar]
  - [abs, abs_, neg, neg_, sgn, sgn_, sqrt, sin, cos, tanh, tanh_, logical_not, logical_not_]
  - [eq.Scalar, eq.Tensor, ge.Scalar, gt.Scalar, isnan, isinf, isposinf, isneginf]
  - [where.self, where.self_out, masked_fill.Scalar]
  - [relu, relu_, threshold_backward, gelu, gelu_, gelu_backward, silu, silu_, silu_backward]
  # Layers
  - [bmm, matmul, matmul.out, matmul_backward, linear, linear_backward, embedding]
  - [_softmax, _safe_softmax, _softmax_backward_data, _nested_tensor_softmax_with_shape]
  - [native_dropout, native_dropout_backward, all.dim, value_selecting_reduction_backward]
