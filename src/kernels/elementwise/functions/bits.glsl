// Functions of a number's representation.

#include "kernels/elementwise/functions/floating.glsl"

#if IS_FLOAT(COMMON)
bool map_signbit(Value value) { return has_sign(value); }
bool map_isposinf(Value value) { return is_inf(value) && !has_sign(value); }
bool map_isneginf(Value value) { return is_inf(value) && has_sign(value); }
Value map_copysign(Value magnitude, Value source) { return copy_sign(magnitude, source); }
Value map_angle(Value value) { return is_nan(value) ? value : (value < 0 ? FLOAT_PI : 0); }
Value map_angle_of_sign(Value value) {
  return is_nan(value) ? value : (has_sign(value) ? FLOAT_PI : 0);
}

Value map_nan_to_num(Value value, Value for_nan, Value highest, Value lowest) {
  if (is_finite(value)) return value;
  return is_nan(value) ? for_nan : (has_sign(value) ? lowest : highest);
}

Value map_nextafter(Value value, Value target) {
  if (is_nan(value) || is_nan(target)) return FLOAT_NAN;
  // Signed magnitudes order subnormals even where arithmetic flushes them.
  const uint64_t sign_bit = 1ul << SIZE(COMMON) * 8 - 1;
  const int64_t start = int64_t(pack64(PASTE(encode_, COMMON)(value)) & ~sign_bit);
  const int64_t end = int64_t(pack64(PASTE(encode_, COMMON)(target)) & ~sign_bit);
  const int64_t from = has_sign(value) ? -start : start;
  const int64_t to = has_sign(target) ? -end : end;
  if (from == to) return target;
  const bool is_negative = has_sign(from == 0 ? target : value);
  const uint64_t bits = uint64_t(abs(from + (to > from ? 1 : -1))) | (is_negative ? sign_bit : 0);
  return COMPONENT(COMMON, uvec4(unpack32(bits), 0, 0), 0);
}

Value map_ldexp(Value value, Value power) {
  Value exponent;
  const Value fraction = split_exponent(copy_sign(value, Value(1)), exponent);
  const Value limit = 2 * EXPONENT_BIAS - 4;
  const Value scaled = times_power_of_two(fraction, int(clamp(exponent + power, -limit, limit)));
  return is_nonzero(value) && is_finite(value) ? copy_sign(scaled, value) : value;
}

#if OUTPUTS == 2
void map_frexp(Value value, out Value results[OUTPUTS]) {
  Value exponent;
  const Value fraction = split_exponent(copy_sign(value, Value(1)), exponent);
  const bool is_ordinary = is_nonzero(value) && is_finite(value);
  results[0] = is_ordinary ? copy_sign(fraction < 1 ? fraction : 0.5 * fraction, value) : value;
  results[1] = is_ordinary ? exponent + Value(fraction >= 1) : 0;
}
#endif
#else
#define VALUE_BITS (SIZE(COMMON) == 8 ? 64 : 32)

bool map_signbit(Value value) { return value < 0; }
Value map_bitwise_not(Value value) { return IS_SAME(COMMON, bool8) ? value ^ 1 : ~value; }
Value map_bitwise_and(Value left, Value right) { return left & right; }
Value map_bitwise_or(Value left, Value right) { return left | right; }
Value map_bitwise_xor(Value left, Value right) { return left ^ right; }

// A count that is negative or too large shifts every bit out.
bool is_shift(Value count) { return count >= 0 && count < VALUE_BITS; }
Value map_lshift(Value value, Value count) { return is_shift(count) ? value << count : 0; }
Value map_rshift(Value value, Value count) {
  return value >> (is_shift(count) ? count : VALUE_BITS - 1);
}
#endif
