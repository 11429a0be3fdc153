// The correctly rounded operations.

#include "gpu/compiler/float64/format.glsl"

double soft_negate(const double x) { return DOUBLE(BITS(x) ^ SIGN); }

double soft_add(const double left, const double right) {
  const bool is_left_larger = MAGNITUDE(left) >= MAGNITUDE(right);
  const uint64_t leader = SELECT(is_left_larger, BITS(left), BITS(right));
  const uint64_t large = leader & ~SIGN;
  const uint64_t small = SELECT(is_left_larger, MAGNITUDE(right), MAGNITUDE(left));
  const bool subtracts = (BITS(left) ^ BITS(right)) >= SIGN;

  const int exponent = exponent_of(large);
  const int small_exponent = exponent_of(small);
  const uint64_t addend =
      shift_sticky(significand_of(small, small_exponent) << 9, min(exponent - small_exponent, 63));
  const uint64_t sum = (significand_of(large, exponent) << 9) + SELECT(subtracts, -addend, addend);
  const int shift = min(62 - highest_bit(sum), exponent);
  const uint64_t nonzero = leader & SIGN | round_in_range(sum << shift, exponent + 1 - shift);
  const uint64_t finite = SELECT(sum == 0, BITS(left) & BITS(right) & SIGN, nonzero);

  // A NaN has the larger magnitude.
  const bool is_nan = large > INFINITY || small == INFINITY && subtracts;
  return DOUBLE(SELECT(large < INFINITY, finite, leader | SELECT(is_nan, QUIET, 0ul)));
}

double soft_subtract(const double left, const double right) {
  return left + DOUBLE(BITS(right) ^ SELECT(MAGNITUDE(right) > INFINITY, 0ul, SIGN));
}

// A number of 128 bits, with the low half first.
#define Wide u64vec2

// The exact product of two magnitudes. Its leading one is at bit 124, which has the returned
// exponent, or at 125. That of two subnormals is lower, and too small for it to matter.
Wide wide_product(const uint64_t large, const uint64_t small, out int exponent) {
  int small_exponent;
  const u64vec2 second = u64vec2(unpack32(normalised(small, small_exponent) << 10));
  const int large_exponent = exponent_of(large);
  const u64vec2 first = u64vec2(unpack32(significand_of(large, large_exponent) << 10));
  exponent = large_exponent + small_exponent - BIAS;

  const uint64_t low = first.x * second.x;
  const uint64_t middle = first.x * second.y + first.y * second.x + (low >> 32);
  return Wide(middle << 32 | low & 0xfffffffful, first.y * second.y + (middle >> 32));
}

// The product where a factor is infinite or NaN.
uint64_t special_product(const double left, const double right) {
  const uint64_t leader = SELECT(MAGNITUDE(left) >= MAGNITUDE(right), BITS(left), BITS(right));
  const uint64_t infinite = (BITS(left) ^ BITS(right)) & SIGN | INFINITY;
  const bool has_zero = min(MAGNITUDE(left), MAGNITUDE(right)) == 0;
  return BITS(unless_nan(DOUBLE(leader), DOUBLE(SELECT(has_zero, NAN, infinite))));
}

double soft_multiply(const double left, const double right) {
  const uint64_t large = max(MAGNITUDE(left), MAGNITUDE(right));
  const uint64_t small = min(MAGNITUDE(left), MAGNITUDE(right));
  int exponent;
  const Wide product = wide_product(large, small, exponent);
  const int carry = int(product.y >> 61);
  const uint64_t magnitude =
      rounded(product.y << 2 - carry | uint64_t(product.x != 0), exponent + carry);
  const uint64_t finite = (BITS(left) ^ BITS(right)) & SIGN | SELECT(small == 0, 0ul, magnitude);
  return DOUBLE(SELECT(large < INFINITY, finite, special_product(left, right)));
}

// Shifts by at most 127.
Wide shift_sticky(const Wide value, const int shift) {
  const bool is_far = shift >= 64;
  const uint64_t high = SELECT(is_far, 0ul, value.y);
  const uint64_t low = SELECT(is_far, value.y | uint64_t(value.x != 0), value.x);
  const int rest = shift & 63;
  return Wide(high << 1 << 63 - rest | shift_sticky(low, rest), high >> rest);
}

Wide negated_if(const bool condition, const Wide value) {
  return SELECT(bvec2(condition), Wide(-value.x, ~value.y + uint64_t(value.x == 0)), value);
}

double soft_fma(const double left, const double right, const double addend) {
  const uint64_t large = max(MAGNITUDE(left), MAGNITUDE(right));
  const uint64_t small = min(MAGNITUDE(left), MAGNITUDE(right));
  const uint64_t product_sign = (BITS(left) ^ BITS(right)) & SIGN;
  int product_exponent;
  const Wide product = wide_product(large, small, product_exponent);
  const int addend_exponent = exponent_of(MAGNITUDE(addend));
  const Wide term = Wide(0, significand_of(MAGNITUDE(addend), addend_exponent) << 8);

  // Both end in zeros, so the one that is shifted loses bits only where little can cancel.
  const bool product_leads = product_exponent > addend_exponent && small != 0;
  const Wide leader = SELECT(bvec2(product_leads), product, term);
  const Wide follower = negated_if((product_sign ^ BITS(addend)) >= SIGN,
                                   shift_sticky(SELECT(bvec2(product_leads), term, product),
                                                min(abs(product_exponent - addend_exponent), 127)));
  const uint64_t low = leader.x + follower.x;
  const uint64_t high = leader.y + follower.y + uint64_t(low < leader.x);
  const Wide sum = negated_if(high >= SIGN, Wide(low, high));
  const uint64_t sign = (SELECT(product_leads, product_sign, BITS(addend)) ^ high) & SIGN;

  // Bring the leading one to bit 62 of one word, with the rest sticky.
  const bool is_short = sum.y == 0 && sum.x < SIGN;
  const uint64_t top = SELECT(is_short, sum.x, sum.y);
  const uint64_t rest = SELECT(is_short, 0ul, sum.x);
  const int shift = 62 - highest_bit(top);
  const int exponent = SELECT(product_leads, product_exponent, addend_exponent) + 2 - shift -
                       SELECT(is_short, 64, 0);
  const uint64_t magnitude =
      rounded(top << shift | rest >> 1 >> 63 - shift | uint64_t(rest << shift != 0), exponent);
  const uint64_t finite = SELECT((top | rest) == 0, product_sign & BITS(addend), sign | magnitude);

  const uint64_t special = special_product(left, right);
  const bool is_invalid = (special ^ BITS(addend)) == SIGN;
  const uint64_t result =
      SELECT(large < INFINITY, SELECT(MAGNITUDE(addend) < INFINITY, finite, BITS(addend)),
             special | SELECT(is_invalid, QUIET, 0ul));
  return unless_nan(addend, DOUBLE(result));
}

// Long division in three digits of 18 bits. float32 gives each to within one, even with the loosest
// division that Vulkan allows, and the exact remainder carries the error into the next.
double soft_divide(const double dividend, const double divisor) {
  const uint64_t top_magnitude = MAGNITUDE(dividend);
  const uint64_t bottom_magnitude = MAGNITUDE(divisor);
  int top_exponent;
  int bottom_exponent;
  const int64_t top = int64_t(normalised(top_magnitude, top_exponent));
  const int64_t bottom = int64_t(normalised(bottom_magnitude, bottom_exponent) | 1ul << 52);
  const int doubling = int(top < bottom);

  const float inverse = 262144.0 / float(int(bottom >> 24));
  int64_t remainder = top << doubling;
  int64_t quotient = 0;
  [[unroll]] for (int step = 0; step < 3; ++step) {
    const int64_t digit = int(roundEven(float(int(remainder >> 24)) * inverse));
    remainder = (remainder << 18) - digit * bottom;
    quotient = (quotient << 18) + digit;
  }
  const uint64_t significand =
      uint64_t(quotient + (remainder >> 63)) << 8 | uint64_t(remainder != 0);
  const uint64_t finite = rounded(significand, top_exponent - bottom_exponent + BIAS - doubling);

  const bool is_zero = top_magnitude == 0 || bottom_magnitude == INFINITY;
  const bool is_infinite = top_magnitude == INFINITY || bottom_magnitude == 0;
  const uint64_t magnitude =
      SELECT(is_infinite, SELECT(is_zero, NAN, INFINITY), SELECT(is_zero, 0ul, finite));
  const double result = DOUBLE((BITS(dividend) ^ BITS(divisor)) & SIGN | magnitude);
  return unless_nan(dividend, unless_nan(divisor, result));
}

// A float32 root with 26 bits after the point, and two of Newton's steps that each add 14. The
// residues are exact: they are small, so the bits that overflow cancel.
double soft_sqrt(const double x) {
  int exponent;
  const int64_t significand = int64_t(normalised(MAGNITUDE(x), exponent) | 1ul << 52);
  const int64_t square = significand << (~exponent & 1);
  const float scaled = float(int(square >> 24));
  const float inverse = inversesqrt(scaled);

  const int64_t first = int(scaled * inverse * 4096);
  const float first_residue = float(int(square - first * first >> 8));
  const int64_t second = (first << 14) + int(roundEven(first_residue * inverse * 512));
  const float second_residue = float(int((square << 28) - second * second >> 20));
  const int64_t root = (second << 14) + int(roundEven(second_residue * inverse * 128));
  const int64_t residue = (square << 56) - root * root;

  const uint64_t positive = round_in_range(
      uint64_t(root + (residue >> 63)) << 8 | uint64_t(residue != 0), exponent + BIAS >> 1);
  const bool is_own_root = MAGNITUDE(x) == 0 || BITS(x) == INFINITY;
  return unless_nan(x, DOUBLE(SELECT(is_own_root, BITS(x), SELECT(BITS(x) < SIGN, positive, NAN))));
}

double soft_ldexp(const double x, const int power) {
  int exponent;
  const uint64_t significand = normalised(MAGNITUDE(x), exponent);
  const uint64_t scaled = rounded(significand << 10, exponent + clamp(power, -4096, 4096));
  return DOUBLE(SELECT(MAGNITUDE(x) - 1 < INFINITY - 1, BITS(x) & SIGN | scaled, BITS(x)));
}
