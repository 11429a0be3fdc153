// Conversions for the dtypes that kernels only store: 8-bit floats, uint16 and uint32.

#include "kernels/elementwise/functions/floating.glsl"
#include "kernels/glsl/float8.glsl"

#if IS_SAME(COMMON, f32)
// float8.glsl explains the formats' numbers.
Value map_from_float8(Value byte, Value fraction_bits, Value bias, Value largest, Value overflow,
                      Value nan) {
  return float8_value(uint(byte), int(fraction_bits), int(bias), int(largest), int(overflow),
                      int(nan));
}

// float8_e8m0fnu is the exponent of a float32, with no sign, zero or infinity.
Value map_from_exponent(Value byte) {
  return byte == 255 ? FLOAT_NAN : intBitsToFloat(max(int(byte) << 23, 1 << 22));
}

int map_to_exponent(Value value) {
  const int bits = floatBitsToInt(value) & 0x7fffffff;
  return min(bits + (1 << 22) - int(bits < 1 << 23) >> 23 & 0x1ff, 255);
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
