# Quantisation-aware training, whose tensors stay floating.
shared:
  - fake_quantize_per_tensor_affine_cachemask
  - _fake_quantize_per_tensor_affine_cachemask_tensor_qparams
  - fake_quantize_per_channel_affine_cachemask
  - _fake_quantize_learnable_per_tensor_affine
  - _fake_quantize_learnable_per_tensor_affine_backward
  - _fake_quantize_learnable_per_channel_affine
  - _fake_quantize_learnable_per_channel_affine_backward
own: [_fused_moving_avg_obs_fq_helper]
