# nn.TransformerEncoder packs a padded batch into a nested tensor. These are what its layers need,
# on their fast path or, with a hook attached, off it.
layout: NestedTensor
any_dtype: true
as_dense:
  - _native_multi_head_attention
  - _transformer_encoder_layer_fwd
own:
  - native_layer_norm
  - to_padded_tensor
shared:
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
  - gelu
  - linear
  - mul.Tensor
  - native_dropout
  - relu
  - select.int
  - unbind.int
  - values
