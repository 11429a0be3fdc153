# scaled_dot_product_attention asks _fused_sdp_choice, which has checked the dtypes by the time that
# the other two are called. Their random state lives on the CPU.
any_dtype: true
own:
  - _fused_sdp_choice
  - _scaled_dot_product_fused_attention_overrideable
  - _scaled_dot_product_fused_attention_overrideable_backward
