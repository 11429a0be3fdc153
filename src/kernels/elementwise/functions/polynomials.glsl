// Orthogonal polynomials, for floats. The degree is truncated, and a negative one gives zero.

#include "kernels/elementwise/functions/floating.glsl"
// After the file that defines `Float`.
#include "kernels/glsl/maths_trigonometric.glsl"

// Steps from `previous` and `current`, the polynomials of degree k - 1 and k, until NaN ends it.
#define RECURRENCE(first, next)                                         \
  if (!(degree >= 1)) return Value(degree > -1);                        \
  Value previous = 1;                                                   \
  Value current = first;                                                \
  for (int k = 1; k < int(min(degree, 2e9)) && !is_nan(current); ++k) { \
    const Value following = next;                                       \
    previous = current;                                                 \
    current = following;                                                \
  }                                                                     \
  return current

// The four kinds differ only in their polynomial of degree 1, which is x + excess.
Value chebyshev(Value x, Value degree, Value excess) {
  const Value n = trunc(degree);
  if (n > 8 && abs(x) == 1) return precise_pow(x, n) * (1 + n * excess * x);
  if (n > 8 && abs(x) < 1) {
    const Value angle = n * precise_acos(x);
    return precise_cos(angle) + excess * precise_sin(angle) / other_leg(x);
  }
  RECURRENCE(x + excess, 2 * x * current - previous);
}

Value map_chebyshev_t(Value x, Value degree) { return chebyshev(x, degree, Value(0)); }
Value map_chebyshev_u(Value x, Value degree) { return chebyshev(x, degree, x); }
Value map_chebyshev_v(Value x, Value degree) { return chebyshev(x, degree, x - 1); }
Value map_chebyshev_w(Value x, Value degree) { return chebyshev(x, degree, x + 1); }
Value map_shifted_t(Value x, Value degree) { return map_chebyshev_t(2 * x - 1, degree); }
Value map_shifted_u(Value x, Value degree) { return map_chebyshev_u(2 * x - 1, degree); }
Value map_shifted_v(Value x, Value degree) { return map_chebyshev_v(2 * x - 1, degree); }
Value map_shifted_w(Value x, Value degree) { return map_chebyshev_w(2 * x - 1, degree); }

// PyTorch gives up on Hermite's polynomials at the degree where they overflow.
Value hermite(Value x, Value degree, Value factor) {
  if (degree >= BY_WIDTH(129, 513)) return FLOAT_NAN;
  RECURRENCE(factor * x, factor * x * current - factor * k * previous);
}

Value map_hermite_h(Value x, Value degree) { return hermite(x, degree, Value(2)); }
Value map_hermite_he(Value x, Value degree) { return hermite(x, degree, Value(1)); }

Value map_laguerre(Value x, Value degree) {
  RECURRENCE(1 - x, precise_divide((2 * k + 1 - x) * current - k * previous, Value(k + 1)));
}

Value map_legendre(Value x, Value degree) {
  RECURRENCE(x, precise_divide((2 * k + 1) * x * current - k * previous, Value(k + 1)));
}
