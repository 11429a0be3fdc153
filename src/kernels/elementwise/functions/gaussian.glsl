// The error function and the normal distribution, for floats.

#include "kernels/elementwise/functions/floating.glsl"
// After the file that defines `Float`.
#include "kernels/glsl/maths_error_function.glsl"

Value map_erf(Value x) { return precise_erf(x); }
Value map_erfc(Value x) { return precise_erfc(x); }
Value map_erfcx(Value x) { return precise_erfcx(x); }
Value map_erfinv(Value x) { return copy_sign(inverse_error_function(abs(x), 1 - abs(x)), x); }

Value map_ndtri(Value area) {
  const Value x = inverse_error_function(abs(2 * area - 1), 2 * (area < 0.5 ? area : 1 - area));
  return (area < 0.5 ? -2 : 2) * ROOT_HALF * x;
}

Value map_log_ndtr(Value x) {
  const Value t = x * ROOT_HALF;
  if (x < -1) return precise_log(0.5 * precise_erfcx(-t)) - t * t;
  return precise_log1p(-0.5 * precise_erfc(t));
}

// The normal distribution's area left of x. `bell` is e^(-x^2 / 2).
Value normal_area(Value x, out Value bell) {
  const Value t = min(abs(x), 50) * ROOT_HALF;
  bell = sufficient_exp(-t * t);
  const Value tail = 0.5 * bell * scaled_erfc(t);
  return x < 0 ? tail : 1 - tail;
}

Value map_gelu(Value x) {
  Value bell;
  return x * normal_area(x, bell);
}

Value map_ndtr(Value x) {
  Value bell;
  return normal_area(x, bell);
}

Value map_gelu_backward(Value gradient, Value x) {
  Value bell;
  const Value area = normal_area(x, bell);
  return gradient * fma(x * bell, 0.5 * ROOT_HALF / HALF_ROOT_PI, area);
}

// (1 + tanh(u)) / 2 is the logistic function of 2u, which cannot overflow to NaN.
#define GELU_SLOPE Value(1.5957691216057307118lf)
#define GELU_CUBIC Value(1.5957691216057307118lf * 0.044715lf)
Value gelu_gate(Value x) { return logistic(x * fma(x * x, GELU_CUBIC, GELU_SLOPE)); }

Value map_gelu_tanh(Value x) { return x * gelu_gate(x); }

Value map_gelu_tanh_backward(Value gradient, Value x) {
  const Value gate = gelu_gate(x);
  return gradient * fma(x * gate * (1 - gate), fma(x * x, 3 * GELU_CUBIC, GELU_SLOPE), gate);
}
