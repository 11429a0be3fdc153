# Group, layer, RMS and weight normalisation.
includes: [ATen/native/Normalization.h]
own:
  - native_group_norm
  - native_group_norm_backward
  - native_layer_norm
  - native_layer_norm_backward
  - _fused_rms_norm
  - _fused_rms_norm_backward
  - _weight_norm_interface
  - _weight_norm_interface_backward
complex: [renorm]
maps:
  kernels/normalisation/renorm.glsl:
    renorm_scale_factor: {ops: [renorm], types: Floating}
