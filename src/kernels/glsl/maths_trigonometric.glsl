// Trigonometric functions and their inverses, for the type `Float` and arguments of any size.

#include "kernels/glsl/maths.glsl"
#include "kernels/glsl/maths_remainder.glsl"

// 2 / pi, with the binary point after the second word.
const uint kTwoOverPi[] = {
    0u,          0u,          0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u,
    0xdb629599u, 0x3c439041u, 0xfe5163abu, 0xdebbc561u,
#if IS_DOUBLE
    0xb7246e3au, 0x424dd2e0u, 0x06492eeau, 0x09d1921cu, 0xfe1deb1cu, 0xb129a73eu,
    0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u, 0x835339f4u,
    0x9c845f8bu, 0xbdf9283bu, 0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu,
    0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du, 0x7527bac7u, 0xebe5f17bu,
    0x3d0739f7u, 0x8a5292eau, 0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u, 0xfc7b6babu,
#endif
};

// Payne and Hanek's reduction: the bits of 2 / pi that only add whole turns are left out.
Float reduce_large_angle(Float angle, out int quadrant) {
  int exponent;
  const uvec2 significand = unpack32(uint64_t(significand_of(angle, exponent)));
  const int first_bit = exponent + 62;
  uint64_t high = 0;  // With `low`, the fraction of a turn in 128 bits.
  uint64_t low = 0;
  uint64_t carry = 0;
  for (int word = BY_WIDTH(3, 5); word >= 0; --word) {
    const int at = (first_bit >> 5) + word;
    const uint64_t pair = pack64(uvec2(kTwoOverPi[at + 1], kTwoOverPi[at]));
    const uint64_t factor = pair << (first_bit & 31) >> 32;
    const uint64_t product = factor * significand.x + uint(carry);
    carry = factor * significand.y + (carry >> 32) + (product >> 32);
    low = low >> 32 | high << 32;
    high = high >> 32 | product << 32;
  }
  quadrant = int(high + (1ul << 61) >> 62);
  const Float unit = 1 / 18446744073709551616.0;
  return fma(Float(low << 2), unit, Float(int64_t(high << 2 | low >> 62))) * (unit * FLOAT_PI / 2);
}

// The angle between -pi/4 and pi/4 that is `quadrant` right angles short of |angle|.
Float reduce_angle(Float angle, out int quadrant) {
  quadrant = 0;
  if (!is_finite(angle)) return FLOAT_NAN;
  if (abs(angle) > BY_WIDTH(12000, 1500000)) return reduce_large_angle(angle, quadrant);
  const Float count = floor(fma(abs(angle), 2 / FLOAT_PI, 0.5));
  quadrant = int(count);
  // Four pieces of pi / 2, of which three are so short that their products are exact.
  Float rest = fma(count, -BY_WIDTH(1.5703125, 1.5707963267341256lf), abs(angle));
  rest = fma(count, -BY_WIDTH(4.837512969970703e-4, 6.077100506303966e-11lf), rest);
  rest = fma(count, -BY_WIDTH(7.549533620476723e-8, 2.0222662487111665e-21lf), rest);
  rest = fma(count, -BY_WIDTH(2.563344151594519e-12, 8.4784276603689e-32lf), rest);
  return rest;
}

// sin(x + quadrant pi / 2) by Taylor's series, for |x| <= pi / 4.
Float sine_in_quadrant(Float x, int quadrant) {
  const Float v = -x * x;
#if IS_DOUBLE
  Float odd = HORNER(v, 1 / 39916800.0lf, 1 / 6227020800.0lf, 1 / 1307674368e3lf, 2.81146e-15lf);
  odd = fma(odd, v, 1 / 362880.0lf);
  Float even = HORNER(v, 1 / 3628800.0lf, 1 / 479001600.0lf, 1 / 87178291200.0lf, 4.779477e-14lf);
#else
  Float odd = 1 / 362880.0;
  Float even = 1 / 3628800.0;
#endif
  odd = HORNER(v, 1 / 6.0lf, 1 / 120.0lf, 1 / 5040.0lf, odd);
  even = HORNER(v, 1 / 24.0lf, 1 / 720.0lf, 1 / 40320.0lf, even);
  const Float result = (quadrant & 1) == 0 ? fma(x * v, odd, x) : fma(fma(even, v, 0.5), v, 1);
  return (quadrant & 2) == 0 ? result : -result;
}

Float precise_sin(Float x) {
  int quadrant;
  const Float rest = reduce_angle(x, quadrant);
  return is_nonzero(x) ? sine_in_quadrant(rest, quadrant + (has_sign(x) ? 2 : 0)) : x;
}

Float precise_cos(Float x) {
  int quadrant;
  const Float rest = reduce_angle(x, quadrant);
  return sine_in_quadrant(rest, quadrant + 1);
}

Float precise_tan(Float x) {
  int quadrant;
  const Float rest = reduce_angle(x, quadrant);
  const Float sine = sine_in_quadrant(rest, 0);
  const Float cosine = sine_in_quadrant(rest, 1);
  Float result = (quadrant & 1) == 0 ? sine : -cosine;
  result /= (quadrant & 1) == 0 ? cosine : sine;
  return is_nonzero(x) ? (has_sign(x) ? -result : result) : x;
}

// sin(pi x + quadrant pi / 2), which is exactly zero where it should be.
Float sine_of_half_turns(Float x, int quadrant) {
  const Float within_turn = x - 2 * trunc(x * 0.5);
  const Float count = roundEven(2 * within_turn);
  const Float rest = within_turn - 0.5 * count;
  return sine_in_quadrant(rest * FLOAT_PI, int(count) + quadrant);
}

// For |x| <= tan(pi / 8). The terms are a Chebyshev fit.
Float atan_series(Float x) {
  const Float v = x * x;
#if IS_DOUBLE
  Float sum = -0.01391619613961017lf;
  sum = HORNER(v, 0.04719373571989158lf, -0.04104349551664522lf, 0.030633694931617585lf, sum);
  sum = HORNER(v, -0.06666641996244854lf, 0.05881924906427421lf, -0.05258038193993904lf, sum);
  sum = HORNER(v, 0.11111111110754218lf, -0.09090909066979425lf, 0.07692306734927001lf, sum);
  sum = HORNER(v, -0.3333333333333333lf, 0.19999999999999993lf, -0.14285714285711515lf, sum);
#else
  Float sum = HORNER(v, 0.111074931, -0.090289583, 0.0713518208, -0.0404292267);
  sum = HORNER(v, -0.333333333, 0.199999989, -0.142856124, sum);
#endif
  return fma(x * v, sum, x);
}

Float precise_atan2(Float y, Float x) {
  if (is_nan(x) || is_nan(y)) return FLOAT_NAN;
  const Float smaller = min(abs(x), abs(y));
  const Float larger = max(abs(x), abs(y));
  const Float slope = smaller == larger ? Float(larger > 0) : precise_divide(smaller, larger);
  const bool is_steep = slope > 0.41421356;
  Float angle = atan_series(is_steep ? quick_quotient(slope - 1, slope + 1) : slope);
  if (is_steep) angle += FLOAT_PI / 4;
  if (abs(y) > abs(x)) angle = FLOAT_PI / 2 - angle;
  if (has_sign(x)) angle = FLOAT_PI - angle;
  return copy_sign(angle, y);
}

Float other_leg(Float x) { return precise_sqrt((1 - x) * (1 + x)); }
Float precise_asin(Float x) { return precise_atan2(x, other_leg(x)); }
Float precise_acos(Float x) { return precise_atan2(other_leg(x), x); }
