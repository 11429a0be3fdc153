// The exact remainder of a division, for the type `Float`.

#include "kernels/glsl/maths.glsl"

// Returns the integer that gives |x| when multiplied by 2^exponent.
Bits significand_of(Float x, out int exponent) {
  const Bits bits = BITS_OF(x) & ~SIGN_BIT;
  const int biased = max(int(bits >> FRACTION_BITS), 1);
  exponent = biased - EXPONENT_BIAS - FRACTION_BITS;
  return bits - (Bits(biased - 1) << FRACTION_BITS);
}

// Has the sign of the dividend, like C's fmod.
Float precise_fmod(Float dividend, Float divisor) {
  if (!is_finite(dividend) || is_nan(divisor) || !is_nonzero(divisor)) return FLOAT_NAN;
  if (BITS_OF(dividend) << 1 < BITS_OF(divisor) << 1) return dividend;
  int exponent;
  int last_exponent;
  Bits rest = significand_of(dividend, exponent);
  const Bits modulus = significand_of(divisor, last_exponent);
  // Long division, by as many bits at a time as there is room for above a significand.
  do {
    const int shift = min(exponent - last_exponent, FLOAT_BITS - FRACTION_BITS - 1);
    rest = (rest << shift) % modulus;
    exponent -= shift;
  } while (exponent > last_exponent);
  return copy_sign(times_power_of_two(Float(rest), last_exponent), dividend);
}
