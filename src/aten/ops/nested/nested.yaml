# Nested tensors of the strided layout, into which nn.TransformerEncoder packs a padded batch.
layout: NestedTensor
any_dtype: true
as_dense:
  - _native_multi_head_attention
  - _transformer_encoder_layer_fwd
own:
  - native_layer_norm
  - to_padded_tensor
shared:
  - _nested_from_padded_and_nested_example
  - _nested_select_backward
  - _nested_tensor_size
  - _nested_tensor_storage_offsets
  - _nested_tensor_strides
  - _to_copy
  - add.Tensor
  - add_.Tensor
  - alias
  - clone
  - copy_
  - detach
  - empty_like
  - fill_.Scalar
  - fill_.Tensor
  - gelu
  - isnan
  - linear
  - linear_backward
  - matmul_backward
  - mul.Scalar
  - mul.Tensor
  - native_dropout
  - native_dropout_backward
  - normal_
  - relu
  - relu_
  - select.int
  - unbind.int
  - values
  - view
  - where.self
  - where.self_out
  - zero_
