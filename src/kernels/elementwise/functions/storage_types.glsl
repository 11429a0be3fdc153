// Conversions for the dtypes that kernels only store: 8-bit floats, uint16 and uint32.

#include "kernels/elementwise/functions/floating.glsl"

#if IS_SAME(COMMON, f32)
// A format is given by its fraction bits, its bias, and the codes of its largest finite value, of
// what overflows and of NaN. Where NaN has the code of negative zero, zero has no sign.
Value map_from_float8(Value byte, Value fraction_bits, Value bias, Value largest, Value overflow,
                      Value nan) {
  const int magnitude = int(byte) & 0x7f;
  const int shift = int(fraction_bits);
  const int exponent = max(magnitude >> shift, 1);
  Value value = Value(magnitude - (exponent - 1 << shift)) *
                intBitsToFloat(exponent - int(bias) - shift + EXPONENT_BIAS << FRACTION_BITS);
  if (magnitude > int(largest))
    value = magnitude == int(overflow) && overflow != nan ? FLOAT_INFINITY : FLOAT_NAN;
  return byte == nan ? FLOAT_NAN : (byte >= 0x80 ? -value : value);
}

int map_to_float8(Value value, Value fraction_bits, Value bias, Value largest, Value overflow,
                  Value nan) {
  const int shift = int(fraction_bits);
  const int bits = floatBitsToInt(value) & 0x7fffffff;
  const int lowest = EXPONENT_BIAS + 1 - int(bias);
  const int exponent = clamp(bits >> FRACTION_BITS, lowest, 2 * EXPONENT_BIAS - 64);
  const Value scale = intBitsToFloat(2 * EXPONENT_BIAS + shift - exponent << FRACTION_BITS);
  int code = int(roundEven(min(abs(value) * scale, 256))) + (exponent - lowest << shift);
  if (code > int(largest)) code = int(overflow);
  if (is_nan(value)) code = int(nan);
  return has_sign(value) && (code != 0 || nan != 0x80) ? code | 0x80 : code;
}
#else
// Undoes the sign extension of an unsigned integer that was read as a signed one.
Value map_masked(Value value, Value mask) { return value & mask; }
#endif
