// Complex numbers whose parts have the dtype PART, and the roots of unity.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/maths.glsl"

#define Float VALUE_TYPE(PART)
#if SIZE(PART) == 8
#define FLOAT_BITS 64
#define Complex dvec2
#else
#define FLOAT_BITS 32
#define Complex vec2
#endif
#include "kernels/glsl/maths_trigonometric.glsl"

Complex times(Complex first, Complex second) {
  return fma(first.xx, second, first.yy * Complex(-second.y, second.x));
}

// exp(-2πi × part / whole), for a part below the whole. Quarter turns are exact.
Complex turn(Index part, Index whole) {
  const Float inverse = precise_divide(Float(1), Float(whole));
  const int quadrant = int(fma(Float(part), 4 * inverse, Float(0.5)));
  // Both terms may wrap around, but their difference is small.
  const Float angle = Float(4 * part - quadrant * whole) * inverse * (FLOAT_PI / 2);
  return Complex(sine_in_quadrant(angle, quadrant + 1), -sine_in_quadrant(angle, quadrant));
}
