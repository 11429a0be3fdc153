// Exponentials, logarithms, powers and hyperbolic functions.

#include "kernels/elementwise/functions/floating.glsl"

#if IS_FLOAT(COMMON)
Value map_exp(Value x) { return sufficient_exp(x); }
Value map_expm1(Value x) { return precise_expm1(x); }
Value map_log(Value x) { return precise_log(x); }
Value map_log1p(Value x) { return precise_log1p(x); }
Value map_sqrt(Value x) { return precise_sqrt(x); }
Value map_rsqrt(Value x) { return precise_rsqrt(x); }
// Batch norm's inference, rounded as in normalisation/channels.glsl.
Value map_normalise(Value x, Value weight, Value bias, Value mean, Value variance, Value epsilon) {
  return fma(x - mean, precise_rsqrt(variance + epsilon) * weight, bias);
}
Value map_pow(Value base, Value exponent) { return precise_pow(base, exponent); }
Value map_tanh(Value x) { return precise_tanh(x); }

Value map_exp2(Value x) {
  const Value whole = roundEven(clamp(x, -2 * EXPONENT_BIAS + 4, 2 * EXPONENT_BIAS - 4));
  return is_nan(x) ? x : times_power_of_two(precise_exp((x - whole) * FLOAT_LN_2), int(whole));
}

Value map_log2(Value x) {
  Value exponent;
  const Value rest = log_of_fraction(x, exponent);
  return fma(rest, FLOAT_LOG2_E, exponent);
}

// In two parts, so that powers of ten give whole numbers.
Value map_log10(Value x) {
  if (has_sign(x) || !is_nonzero(x) || !is_finite(x)) return precise_log(x);
  const Value factor_high = 0.43408203125;
  const Value factor_low = Value(0.00021245065325182765lf);
  Value low;
  const Value high = log_in_two_parts(x, low);
  const Value result = high * factor_high + (low * factor_high + (high + low) * factor_low);
  return result;
}

Value map_logaddexp(Value left, Value right) {
  const Value gap = left == right ? 0 : abs(left - right);
  return max(left, right) + precise_log1p(precise_exp(-gap));
}

Value map_logaddexp2(Value left, Value right) {
  const Value gap = left == right ? 0 : abs(left - right);
  return max(left, right) + precise_log1p(map_exp2(-gap)) * FLOAT_LOG2_E;
}

Value map_xlogy(Value x, Value y) { return x == 0 && !is_nan(y) ? 0 : x * precise_log(y); }
Value map_xlog1py(Value x, Value y) { return x == 0 && !is_nan(y) ? 0 : x * precise_log1p(y); }
Value map_entr(Value x) { return x < 0 ? -FLOAT_INFINITY : (x == 0 ? 0 : -x * precise_log(x)); }

// A negative margin leaves x as it is.
Value map_logit(Value x, Value margin) {
  if (margin >= 0) x = x < margin ? margin : (x > 1 - margin ? 1 - margin : x);
  return precise_log(precise_divide(x, 1 - x));
}

Value map_hypot(Value left, Value right) {
  if (is_inf(left) || is_inf(right)) return FLOAT_INFINITY;
  const Value larger = max(abs(left), abs(right));
  const Value limit = BY_WIDTH(1e10, 1e100lf);
  const int shift = BY_WIDTH(90, 600) * (int(larger < 1 / limit) - int(larger > limit));
  left = times_power_of_two(left, shift);
  right = times_power_of_two(right, shift);
  return times_power_of_two(precise_sqrt(left * left + right * right), -shift);
}

// e^|x| / 2, which is finite a little further than e^|x|.
Value half_exp(Value x) {
  const Value root = precise_exp(0.5 * abs(x));
  const Value result = 0.5 * root * root;
  return result;
}

Value map_sinh(Value x) {
  const Value grown = precise_expm1(abs(x));
  return copy_sign(abs(x) > 80 ? half_exp(x) : 0.5 * (grown + grown * quick_reciprocal(grown + 1)),
                   x);
}

Value map_cosh(Value x) {
  const Value power = precise_exp(abs(x));
  return abs(x) > 80 ? half_exp(x) : 0.5 * (power + quick_reciprocal(power));
}

Value map_asinh(Value x) {
  const bool is_large = abs(x) > 1e9;
  const Value excess = quick_quotient(x * x, 1 + precise_sqrt(fma(x, x, 1)));
  return copy_sign(precise_log1p(abs(x) + (is_large ? -1 : excess)) + (is_large ? FLOAT_LN_2 : 0),
                   x);
}

Value map_acosh(Value x) {
  const bool is_large = x > 1e9;
  const Value excess = x - 1;
  const Value root = precise_sqrt(excess * (x + 1));
  const Value result = precise_log1p(excess + (is_large ? 0 : root)) + (is_large ? FLOAT_LN_2 : 0);
  return x < 1 ? FLOAT_NAN : result;
}

Value map_atanh(Value x) {
  const Value inside = 0.5 * precise_log1p(quick_quotient(2 * abs(x), 1 - abs(x)));
  return copy_sign(abs(x) < 1 ? inside : (abs(x) == 1 ? FLOAT_INFINITY : FLOAT_NAN), x);
}
#else
Value map_pow(Value base, Value exponent) {
  if (exponent < 0) return base == -1 ? 1 - 2 * (exponent & 1) : Value(base == 1);
  Value result = 1;
  for (; exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) result *= base;
    base *= base;
  }
  return result;
}
#endif
