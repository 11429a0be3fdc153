// Products of many floats, as a rounded product and what its roundings left out. Factors near one
// round more often down than up, so a plain product of millions of them drifts by per cents.

#include "kernels/glsl/maths.glsl"

vec2 exact_product(float first, float second) {
  precise const float product = first * second;
#if HAS_FUSED_MULTIPLY_ADD
  return vec2(product, fma(first, second, -product));
#else
  const vec2 high = vec2(high_half(first), high_half(second));
  precise const vec2 low = vec2(first, second) - high;
  const float leading = fma(high.x, high.y, -product);
  return vec2(product, fma(low.x, low.y, fma(low.x, high.y, fma(high.x, low.y, leading))));
#endif
}

vec2 long_product(vec2 first, float second) {
  const vec2 parts = exact_product(first.x, second);
  return vec2(parts.x, fma(first.y, second, parts.y));
}

vec2 long_product(vec2 first, vec2 second) {
  const vec2 parts = exact_product(first.x, second.x);
  return vec2(parts.x, fma(first.y, second.x + second.y, fma(first.x, second.y, parts.y)));
}

// The correction is NaN beside an infinity, and would lose the sign of a zero.
float rounded_product(vec2 parts) {
  return is_finite(parts.y) && parts.y != 0 ? parts.x + parts.y : parts.x;
}
