// One arithmetic for real and complex numbers: `Number` is a `Real`, or with IS_COMPLEX a pair of
// them. REAL is f32 or f64. Sums, and products with a Real, use GLSL's operators.

#include "kernels/glsl/limits.glsl"
#include "kernels/glsl/maths.glsl"

#define Real VALUE_TYPE(REAL)

#if SIZE(REAL) == 8
#define Pair dvec2
#define EPSILON 2.220446049250313e-16lf
// A sum of squares above this has lost nothing to underflow.
#define SMALLEST_SQUARE 1e-280lf
#else
#define Pair vec2
#define EPSILON 1.1920929e-7
#define SMALLEST_SQUARE 1e-30
#endif

// sqrt(x² + y²), whose squares may be out of range.
Real hypotenuse(Real x, Real y) {
  const Real larger = max(abs(x), abs(y));
  const Real smaller = min(abs(x), abs(y));
  if (is_nan(x + y) || smaller == 0 || is_inf(larger)) return abs(x) + abs(y);
  const Real ratio = precise_divide(smaller, larger);
  return larger * precise_sqrt(fma(ratio, ratio, Real(1)));
}

// Of the power of two that is nearest to a positive, finite number.
int exponent_of(Real x) {
  Real exponent;
  split_exponent(x, exponent);
  return int(exponent);
}

#if IS_COMPLEX
#define Number Pair

Number number_of(Real x) { return Number(x, 0); }
Real real_of(Number z) { return z.x; }
Real imaginary_of(Number z) { return z.y; }
Number conjugate(Number z) { return Number(z.x, -z.y); }
Real magnitude(Number z) { return hypotenuse(z.x, z.y); }
Real squared_magnitude(Number z) { return fma(z.x, z.x, z.y * z.y); }
// The measure by which LAPACK chooses pivots.
Real taxicab(Number z) { return abs(z.x) + abs(z.y); }

// z 2^power
Number scaled(Number z, int power) {
  return Number(times_power_of_two(z.x, power), times_power_of_two(z.y, power));
}

Number times(Number a, Number b) {
  return Number(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}

Number plus_product(Number sum, Number a, Number b) {
  return Number(fma(a.x, b.x, fma(-a.y, b.y, sum.x)), fma(a.x, b.y, fma(a.y, b.x, sum.y)));
}

Number over(Number z, Real x) { return Number(precise_divide(z.x, x), precise_divide(z.y, x)); }

// Smith's method, which forms no square. A number over itself is exactly one.
Number over(Number a, Number b) {
  if (a == b && taxicab(b) > 0 && is_finite(taxicab(b))) return number_of(1);
  if (abs(b.y) > abs(b.x)) {
    a = Number(a.y, -a.x);
    b = Number(b.y, -b.x);
  }
  const Real ratio = b.y == 0 ? 0 : precise_divide(b.y, b.x);
  return over(Number(fma(a.y, ratio, a.x), fma(-a.x, ratio, a.y)), fma(b.y, ratio, b.x));
}
#else
#define Number Real

Number number_of(Real x) { return x; }
Real real_of(Number x) { return x; }
Real imaginary_of(Number x) { return 0; }
Number conjugate(Number x) { return x; }
Real magnitude(Number x) { return abs(x); }
Real squared_magnitude(Number x) { return x * x; }
Real taxicab(Number x) { return abs(x); }
Number scaled(Number x, int power) { return times_power_of_two(x, power); }
Number times(Number a, Number b) { return a * b; }
Number plus_product(Number sum, Number a, Number b) { return fma(a, b, sum); }
Number over(Number a, Number b) { return precise_divide(a, b); }
#endif

#define ZERO number_of(Real(0))
#define ONE number_of(Real(1))

Number minus_product(Number sum, Number a, Number b) { return plus_product(sum, -a, b); }
bool is_zero(Number z) { return !is_nonzero(taxicab(z)); }
