// Trigonometric functions, for floats.

#include "kernels/elementwise/functions/floating.glsl"
// After the file that defines `Float`.
#include "kernels/glsl/maths_trigonometric.glsl"

Value map_sin(Value x) { return precise_sin(x); }
Value map_cos(Value x) { return precise_cos(x); }
Value map_tan(Value x) { return precise_tan(x); }
Value map_asin(Value x) { return precise_asin(x); }
Value map_acos(Value x) { return precise_acos(x); }
Value map_atan(Value x) { return precise_atan2(x, Value(1)); }
Value map_atan2(Value y, Value x) { return precise_atan2(y, x); }

Value map_sinc(Value x) {
  return abs(x) < 1e-20 ? 1 : precise_divide(sine_of_half_turns(x, 0), FLOAT_PI * x);
}

#if OUTPUTS == 2
void map_polar(Value radius, Value angle, out Value results[OUTPUTS]) {
  results[0] = radius * precise_cos(angle);
  results[1] = radius * precise_sin(angle);
}
#endif
