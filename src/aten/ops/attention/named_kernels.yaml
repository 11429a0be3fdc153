# The operators that PyTorch names after CUDA's attention kernels. varlen_attn, jagged tensors and
# some libraries call them directly.
any_dtype: true
own:
  - [_efficient_attention_forward, _efficient_attention_backward]
  - [_scaled_dot_product_flash_attention, _scaled_dot_product_flash_attention_backward]
  - [_scaled_dot_product_efficient_attention, _scaled_dot_product_efficient_attention_backward]
