// Conversions between double and the other types. GLSL leaves an integer that is out of range open.

#include "gpu/compiler/float64/format.glsl"

double soft_from_unsigned(const uint64_t value) {
  const int highest = max(highest_bit(value), 0);
  const uint64_t significand = shift_sticky(value << 63 - highest, 1);
  return DOUBLE(SELECT(value == 0, 0ul, round_in_range(significand, BIAS + highest)));
}

double soft_from_signed(const int64_t value) {
  const uint64_t bits = uint64_t(value);
  return DOUBLE(bits & SIGN | BITS(double(SELECT(value < 0, -bits, bits))));
}

uint64_t soft_to_unsigned(const double x) {
  const int highest = int(MAGNITUDE(x) >> 52) - BIAS;
  const uint64_t whole =
      SELECT(highest < 0, 0ul, (BITS(x) << 11 | SIGN) >> clamp(63 - highest, 0, 63));
  return SELECT(BITS(x) < SIGN, whole, -whole);
}

int64_t soft_to_signed(const double x) { return int64_t(uint64_t(x)); }

#define DEFINE_NARROW_INTEGERS(Signed, Unsigned)                                      \
  double soft_from_signed(const Signed value) { return double(int64_t(value)); }      \
  double soft_from_unsigned(const Unsigned value) { return double(uint64_t(value)); } \
  Signed soft_to_signed_as_##Signed(const double x) { return Signed(int64_t(x)); }    \
  Unsigned soft_to_unsigned_as_##Unsigned(const double x) { return Unsigned(uint64_t(x)); }

DEFINE_NARROW_INTEGERS(int8_t, uint8_t)
DEFINE_NARROW_INTEGERS(int16_t, uint16_t)
DEFINE_NARROW_INTEGERS(int32_t, uint32_t)

// The double that has the value of `bits` in a narrower format.
double widened(const uint bits, const int exponent_bits, const int fraction_bits) {
  const uint magnitude = bits & (1u << exponent_bits + fraction_bits) - 1;
  const int largest_exponent = (1 << exponent_bits) - 1;
  const int shift = max(fraction_bits - findMSB(magnitude), 0);
  const bool is_special = magnitude >> fraction_bits == largest_exponent;
  const int rebias =
      SELECT(is_special, 2047 - largest_exponent, BIAS - largest_exponent / 2 - shift);
  const uint64_t moved =
      (uint64_t(magnitude << shift) << 52 - fraction_bits) + (uint64_t(rebias) << 52);
  const uint64_t sign = uint64_t(bits >> exponent_bits + fraction_bits) << 63;
  const double result = DOUBLE(sign | SELECT(magnitude == 0, 0ul, moved));
  return unless_nan(result, result);
}

// The bits of the nearest value in a narrower format.
uint narrowed(const double x, const int exponent_bits, const int fraction_bits) {
  const int largest_exponent = (1 << exponent_bits) - 1;
  const uint infinity = uint(largest_exponent) << fraction_bits;
  const int stored = exponent_of(MAGNITUDE(x));
  const int exponent = stored - BIAS + largest_exponent / 2;
  // Two bits stay after the point.
  const uint significand = uint(shift_sticky(significand_of(MAGNITUDE(x), stored),
                                             min(50 - fraction_bits + max(1 - exponent, 0), 63)));
  const uint nearest = significand + 1 + (significand >> 2 & 1) >> 2;
  const uint finite = (uint(clamp(exponent, 1, largest_exponent) - 1) << fraction_bits) + nearest;
  const uint nan = infinity | uint((BITS(x) | QUIET) << 12 >> 64 - fraction_bits);
  return uint(BITS(x) >> 63) << exponent_bits + fraction_bits |
         SELECT(MAGNITUDE(x) > INFINITY, nan, min(finite, infinity));
}

double soft_resize(const float x) { return widened(floatBitsToUint(x), 8, 23); }
double soft_resize(const float16_t x) { return widened(float16BitsToUint16(x), 5, 10); }
float soft_resize_as_float(const double x) { return uintBitsToFloat(narrowed(x, 8, 23)); }
float16_t soft_resize_as_float16_t(const double x) {
  return uint16BitsToFloat16(uint16_t(narrowed(x, 5, 10)));
}

double soft_pack(const uvec2 words) { return DOUBLE(pack64(words)); }
uvec2 soft_unpack(const double x) { return unpack32(BITS(x)); }
