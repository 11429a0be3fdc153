// add_pair(left, right, sum) adds the two products of float16 pairs to a float32.

#if HAS_HALF_DOTS
#extension GL_EXT_spirv_intrinsics : require
// OpFDot2MixAcc32VALVE, with the capability DotProductFloat16AccFloat32VALVE.
// clang-format off
spirv_instruction(extensions = ["SPV_VALVE_mixed_float_dot_product"], capabilities = [6912], id = 6916)
float add_pair(f16vec2 left, f16vec2 right, float sum);
// clang-format on
#elif HAS_FLOAT16
float add_pair(f16vec2 left, f16vec2 right, float sum) {
  return fma(float(left.y), float(right.y), fma(float(left.x), float(right.x), sum));
}
#endif
