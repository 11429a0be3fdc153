// Takes the bits of a double apart, and rounds a result into them.
//
// A magnitude is a double's bits without the sign. Exponents are biased.

#define BITS doubleBitsToUint64
#define DOUBLE uint64BitsToDouble
// Unlike ?:, this is never a branch.
#define SELECT(condition, if_true, if_false) mix(if_false, if_true, condition)

const uint64_t SIGN = 1ul << 63;
const uint64_t INFINITY = 0x7fful << 52;
const uint64_t QUIET = 1ul << 51;
const uint64_t NAN = INFINITY | QUIET;
const int BIAS = 1023;

#define MAGNITUDE(x) (BITS(x) & ~SIGN)

// Subnormals have the scale of the exponent 1.
int exponent_of(const uint64_t magnitude) { return max(int(magnitude >> 52), 1); }

uint64_t significand_of(const uint64_t magnitude, const int exponent) {
  return magnitude - (uint64_t(exponent - 1) << 52);
}

// -1 for zero.
int highest_bit(const uint64_t value) {
  const uint high = uint(value >> 32);
  return findMSB(SELECT(high != 0, high, uint(value))) + SELECT(high != 0, 32, 0);
}

// The significand with its leading one at bit 52, and the exponent that goes with that.
uint64_t normalised(const uint64_t magnitude, out int exponent) {
  const int shift = max(52 - highest_bit(magnitude), 0);
  const int stored = exponent_of(magnitude);
  exponent = stored - shift;
  return significand_of(magnitude, stored) << shift;
}

// Shifts by at most 63, and sets the last bit if a one is lost. That is all that rounding needs.
uint64_t shift_sticky(const uint64_t value, const int shift) {
  const uint64_t kept = value >> shift;
  return kept | uint64_t(kept << shift != value);
}

// The magnitude nearest to significand / 2^62 with that exponent, which is at least 1. The leading
// one is at bit 62, or lower if the exponent is 1. Adding it carries into the exponent's field.
uint64_t round_in_range(const uint64_t significand, const int exponent) {
  const uint64_t nearest = significand + 0x1ff + (significand >> 10 & 1) >> 10;
  return min((uint64_t(exponent - 1) << 52) + nearest, INFINITY);
}

// The same for any exponent.
uint64_t rounded(const uint64_t significand, const int exponent) {
  return round_in_range(shift_sticky(significand, clamp(1 - exponent, 0, 63)),
                        clamp(exponent, 1, 2047));
}

// `result`, unless `operand` is NaN. Then it is that NaN, made quiet, as on a CPU.
double unless_nan(const double operand, const double result) {
  return DOUBLE(SELECT(MAGNITUDE(operand) > INFINITY, BITS(operand) | QUIET, BITS(result)));
}
