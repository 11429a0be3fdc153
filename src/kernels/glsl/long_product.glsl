// Products of many floats, as a rounded product and what its roundings left out. Factors near one
// round more often down than up, so a plain product of millions of them drifts by per cents.

#include "kernels/glsl/maths.glsl"

vec2 long_product(vec2 first, vec2 second) {
  precise const float product = first.x * second.x;
  const vec2 high = vec2(high_half(first.x), high_half(second.x));
  precise const vec2 low = vec2(first.x, second.x) - high;
  precise const float rounding =
      fma(low.x, low.y, fma(low.x, high.y, fma(high.x, low.y, fma(high.x, high.y, -product))));
  return vec2(product, fma(first.y, second.x + second.y, fma(first.x, second.y, rounding)));
}

// The correction is NaN beside an infinity, and would lose the sign of a zero.
float rounded_product(vec2 parts) {
  return is_finite(parts.y) && parts.y != 0 ? parts.x + parts.y : parts.x;
}
