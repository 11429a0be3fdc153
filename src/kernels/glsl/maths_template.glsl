// The functions of maths.glsl for one type, `Float`.
//
// Some drivers round the product in fma, so exact products are made from high halves instead.

bool is_inf(Float x) { return (BITS_OF(x) & ~SIGN_BIT) == INFINITY_BITS; }
bool is_finite(Float x) { return (BITS_OF(x) & INFINITY_BITS) != INFINITY_BITS; }
bool has_sign(Float x) { return (BITS_OF(x) & SIGN_BIT) != 0; }
Float copy_sign(Float magnitude, Float source) {
  return WITH_BITS(BITS_OF(magnitude) & ~SIGN_BIT | BITS_OF(source) & SIGN_BIT);
}

// The product of two of these is exact.
Float high_half(Float x) { return WITH_BITS(BITS_OF(x) & ~Bits(0) << BY_WIDTH(12, 27)); }

// whole - first × second, for a product that is close to `whole`, and so cancels.
Float remainder_of(Float whole, Float first, Float second) {
#if HAS_FUSED_MULTIPLY_ADD || IS_DOUBLE && (!IS_SOFTWARE || !HAS_FLOAT64)
  return fma(-first, second, whole);
#else
  const Float first_high = high_half(first);
  const Float second_high = high_half(second);
  const Float first_low = first - first_high;
  const Float second_low = second - second_high;
  return whole - first_high * second_high - first_high * second_low - first_low * second_high -
         first_low * second_low;
#endif
}

// x 2^exponent, in two steps so that the exponent may be twice as large as a Float's.
Float times_power_of_two(Float x, int exponent) {
  const int first = exponent >> 1;
  const Float result = x * WITH_BITS(Bits(first + EXPONENT_BIAS) << FRACTION_BITS) *
                       WITH_BITS(Bits(exponent - first + EXPONENT_BIAS) << FRACTION_BITS);
  return result;
}

// The same for any exponent, and an x within 2^100 of one.
Float with_exponent(Float x, int exponent) {
  return times_power_of_two(x, clamp(exponent, 2 - 2 * EXPONENT_BIAS, 2 * EXPONENT_BIAS));
}

// x / 2^exponent, with a magnitude in [1, 2) unless x is zero, subnormal, infinite or NaN.
Float fraction_of(Float x, out int exponent) {
  const int biased = int((BITS_OF(x) & INFINITY_BITS) >> FRACTION_BITS);
  exponent = max(biased, 1) - EXPONENT_BIAS;
  return biased > 0 && biased <= 2 * EXPONENT_BIAS
             ? WITH_BITS(BITS_OF(x) & ~INFINITY_BITS | BITS_OF(Float(1)))
             : x * WITH_BITS(Bits(2 * EXPONENT_BIAS - 1) << FRACTION_BITS);
}

Float precise_divide(Float dividend, Float divisor) {
#if ROUNDS_DIVISION || IS_DOUBLE && !HAS_FLOAT64
  const Float quotient = dividend / divisor;
  return quotient;
#elif IS_DOUBLE
  const Float estimate = dividend / divisor;
  const Float refined = estimate + remainder_of(dividend, estimate, divisor) / divisor;
  // The remainder must stay above the subnormals, and so must the halves that lavapipe multiplies.
  const Float least = IS_SOFTWARE != 0 ? min(abs(dividend), abs(divisor)) : abs(dividend);
  return abs(refined) > 0 && is_finite(refined) && least > 1e-290lf ? refined : estimate;
#else
  // GPUs multiply by a reciprocal. That and the remainder have to stay above the subnormals.
  const bool is_tiny = min(abs(dividend), abs(divisor)) < 1e-28;
  const float scale = abs(divisor) > 1e27 ? 0.0625 : (is_tiny ? 4294967296.0 : 1.0);
  const float top = dividend * scale;
  const float bottom = divisor * scale;
  const float inverse = 1 / bottom;
  const float estimate = top * inverse;
  const float refined = fma(remainder_of(top, estimate, bottom), inverse, estimate);
  // The refinement loses the sign of zero, and turns infinities into NaN.
  return abs(refined) > 0 ? refined : estimate;
#endif
}

Float precise_sqrt(Float x) {
#if ROUNDS_DIVISION || IS_DOUBLE && !HAS_FLOAT64
  return sqrt(x);
#else
  const bool is_tiny = x < 1e-28;
  const Float square = is_tiny ? x * 18446744073709551616.0 : x;
  const Float inverse = inversesqrt(square);
  const Float estimate = square * inverse;
  const Float refined = fma(remainder_of(square, estimate, estimate), 0.5 * inverse, estimate);
  return refined > 0 ? refined * (is_tiny ? 1 / 4294967296.0 : 1) : (x < 0 ? FLOAT_NAN : x);
#endif
}

Float precise_rsqrt(Float x) {
#if IS_DOUBLE || ROUNDS_DIVISION
  return precise_divide(Float(1), precise_sqrt(x));
#else
  return inversesqrt(x);
#endif
}

// Once rounding to even is asked for, NVIDIA's division is a subroutine with branches, which costs
// twenty instructions and keeps the compiler from interleaving elements.
Float rough_reciprocal(Float x) {
#if IS_DOUBLE
  return 1 / x;
#else
  const Float root = inversesqrt(x);
  return root * root;
#endif
}

Float quick_reciprocal(Float x) {
#if IS_DOUBLE || ROUNDS_DIVISION
  return 1 / x;
#else
  const Float estimate = rough_reciprocal(x);
  return estimate > 0 ? fma(remainder_of(1.0, estimate, x), estimate, estimate) : estimate;
#endif
}

Float quick_quotient(Float dividend, Float divisor) {
#if IS_DOUBLE || ROUNDS_DIVISION
  return dividend / divisor;
#else
  const Float inverse = rough_reciprocal(divisor);
  const Float estimate = dividend * inverse;
  return fma(remainder_of(dividend, estimate, divisor), inverse, estimate);
#endif
}

// (e^x - 1 - x) / x^2 by Taylor's series, for |x| <= 0.35, and to 0.5 in float.
Float exp_series(Float x) {
#if IS_DOUBLE
  Float sum = HORNER(x, 1 / 39916800.0lf, 1 / 479001600.0lf, 1 / 6227020800.0lf, 1.147e-11lf);
  sum = HORNER(x, 1 / 40320.0lf, 1 / 362880.0lf, 1 / 3628800.0lf, sum);
#else
  Float sum = 1 / 40320.0;
#endif
  sum = HORNER(x, 1 / 120.0lf, 1 / 720.0lf, 1 / 5040.0lf, sum);
  return HORNER(x, 1 / 2.0lf, 1 / 6.0lf, 1 / 24.0lf, sum);
}

// e^(high + low) within one ulp, for an argument that one Float cannot hold.
Float exp_of_sum(Float high, Float low) {
  const Float limit = BY_WIDTH(110, 750);
  const Float beyond = is_nan(high) ? high : (high > 0 ? FLOAT_INFINITY : 0);
  const Float exponent = floor(fma(high + low, FLOAT_LOG2_E, 0.5));
  const Float first = high - exponent * LN_2_HIGH;
  const Float second = low - exponent * LN_2_LOW;
  const Float reduced = first + second;
  const Float lost = first - reduced + second;
  const Float power = 1 + (reduced + fma(reduced * reduced, exp_series(reduced), lost));
  const Float result = times_power_of_two(power, int(exponent));
  return abs(high) < limit ? result : beyond;
}

Float precise_exp(Float x) {
#if IS_DOUBLE
  return exp_of_sum(x, 0.0lf);
#else
  // Adding this rounds to an integer, and leaves its biased form in the low bits. Past the clamp
  // exp2 overflows, underflows or passes NaN on by itself.
  const float rounder = 12582912.0 + EXPONENT_BIAS;
  const float shifted = clamp(x * FLOAT_LOG2_E, -126.0, 127.0) + rounder;
  const float exponent = shifted - rounder;
  const float reduced = fma(exponent, -LN_2_LOW, fma(exponent, -LN_2_HIGH, x));
  const float result =
      exp2(reduced * FLOAT_LOG2_E) * uintBitsToFloat(floatBitsToUint(shifted) << FRACTION_BITS);
  return result;
#endif
}

Float precise_expm1(Float x) {
  const bool is_small = abs(x) < BY_WIDTH(0.5, 0.35);
  return copy_sign(is_small ? fma(x * x, exp_series(x), x) : precise_exp(x) - 1, x);
}

Float precise_tanh(Float x) {
  const Float grown = precise_expm1(2 * abs(x));
  return copy_sign(abs(x) > BY_WIDTH(9, 19) ? 1 : quick_quotient(grown, grown + 2), x);
}

// Splits a positive, finite x into 2^exponent times a result between sqrt(1/2) and sqrt(2).
Float split_exponent(Float x, out Float exponent) {
  const bool is_subnormal = BITS_OF(x) >> FRACTION_BITS == 0;
  const Bits lowest = BITS_OF(Float(0.70710678));
  const Bits moved = BITS_OF(is_subnormal ? Float(BITS_OF(x)) : x) + (BITS_OF(Float(1)) - lowest);
  exponent = Float(int(moved >> FRACTION_BITS) - EXPONENT_BIAS -
                   (is_subnormal ? EXPONENT_BIAS - 1 + FRACTION_BITS : 0));
  return WITH_BITS((moved & (Bits(1) << FRACTION_BITS) - 1) + lowest);
}

// (log((1 + s) / (1 - s)) - 2 s) / s by Taylor's series, for |s| <= 0.172.
Float log_series(Float s) {
  const Float square = s * s;
#if IS_DOUBLE
  Float sum = HORNER(square, 2 / 17.0lf, 2 / 19.0lf, 2 / 21.0lf, 2 / 23.0lf);
  sum = HORNER(square, 2 / 11.0lf, 2 / 13.0lf, 2 / 15.0lf, sum);
#else
  Float sum = 2 / 11.0;
#endif
  sum = HORNER(square, 2 / 5.0lf, 2 / 7.0lf, 2 / 9.0lf, sum);
  return square * fma(square, sum, Float(2 / 3.0lf));
}

// log(x) - exponent log(2), or the whole logarithm where that is infinite or NaN.
Float log_of_fraction(Float x, out Float exponent) {
  const Float excess = split_exponent(x, exponent) - 1;
  const Float s = quick_quotient(excess, 2 + excess);
  const Float result = fma(s, log_series(s) - excess, excess);
  if (BITS_OF(x) - 1 < INFINITY_BITS - 1) return result;
  return !is_nonzero(x) ? -FLOAT_INFINITY : (has_sign(x) ? FLOAT_NAN : x);
}

Float precise_log(Float x) {
  Float exponent;
  const Float rest = log_of_fraction(x, exponent);
  const Float result = fma(exponent, LN_2_HIGH, fma(exponent, LN_2_LOW, rest));
  return result;
}

Float precise_log1p(Float x) {
  const Float sum = 1 + x;
  const Float lost = x - (sum - 1);
  const Float correction = lost * rough_reciprocal(sum);
  const Float result = precise_log(sum) + (abs(lost) > 0 ? correction : 0);
  return sum == 1 ? x : result;
}

// A high half of log(x), with the rest in `low`, for a positive, finite x.
Float log_in_two_parts(Float x, out Float low) {
  Float exponent;
  const Float fraction = split_exponent(x, exponent);
  const Float inverse = quick_reciprocal(fraction + 1);
  const Float s_high = high_half((fraction - 1) * inverse);
  const Float divisor_high = high_half(fraction + 1);
  const Float divisor_low = fraction - (divisor_high - 1);
  const Float s_low = (fraction - 1 - s_high * divisor_high - s_high * divisor_low) * inverse;
  const Float s = s_high + s_low;
  const Float tail = fma(s, log_series(s), 2 * s_low) + exponent * LN_2_LOW;
  const Float high = high_half(exponent * LN_2_HIGH + 2 * s_high + tail);
  const Float rest = exponent * LN_2_HIGH - high + 2 * s_high + tail;
  low = rest;
  return high;
}

Float precise_pow(Float base, Float exponent) {
  Float log_low;
  const Float log_high = log_in_two_parts(abs(base), log_low);
  const Float exponent_high = high_half(exponent);
  const Float low = (exponent - exponent_high) * log_high + exponent * log_low;
  Float magnitude = exp_of_sum(exponent_high * log_high, low);
  if (BITS_OF(base) - 1 < INFINITY_BITS - 1 && is_finite(exponent)) return magnitude;

  if (exponent == 0 || base == 1) return 1;
  if (is_nan(base) || is_nan(exponent)) return FLOAT_NAN;
  const bool is_whole = floor(exponent) == exponent;
  const bool is_odd = is_whole && floor(exponent * 0.5) != exponent * 0.5;
  if (base == -1 && is_whole) {
    magnitude = 1;
  } else if (!is_nonzero(base) || is_inf(base) || is_inf(exponent)) {
    magnitude = (abs(base) > 1) == (exponent > 0) ? FLOAT_INFINITY : 0;
  } else if (!is_whole) {
    return FLOAT_NAN;
  }
  return is_odd ? copy_sign(magnitude, base) : magnitude;
}
