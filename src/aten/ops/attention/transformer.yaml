# The inference fast paths of nn.MultiheadAttention and nn.TransformerEncoder. The operators that
# they are composed of check the dtypes and devices.
any_dtype: true
shared:
  - _nested_tensor_from_mask
  - _nested_tensor_from_mask_left_aligned
  - _nested_view_from_buffer
  - _nested_compute_contiguous_strides_offsets
own:
  - _native_multi_head_attention
  - _transformer_encoder_layer_fwd
  - _nested_from_padded
  - _transform_bias_rescale_qkv
