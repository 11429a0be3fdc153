# As on CUDA, it has no gradient. _fused_sdp_choice leaves what needs one to PyTorch's composite.
layout: NestedTensor
any_dtype: true
own:
  - _scaled_dot_product_fused_attention_overrideable
