// The operations of generated kernels that no map function provides for their types.

#include "kernels/glsl/integer_division.glsl"
#include "kernels/glsl/limits.glsl"
#include "kernels/glsl/maths.glsl"
#include "kernels/glsl/random.glsl"

// For a number that a truth value chooses from two constants. NVIDIA's driver turns arithmetic on
// it into logic, and then confuses a run's components.
int opaque(int value) { return int(OPAQUE(uint(value))); }
int64_t opaque(int64_t value) { return int64_t(OPAQUE(uint64_t(value))); }
float opaque(float value) { return uintBitsToFloat(OPAQUE(floatBitsToUint(value))); }
double opaque(double value) { return uint64BitsToDouble(OPAQUE(doubleBitsToUint64(value))); }

// GLSL's own may drop NaN.
#define DEFINE_EXTREMES(Number)                          \
  Number larger(Number left, Number right) {             \
    return left >= right || is_nan(left) ? left : right; \
  }                                                      \
  Number smaller(Number left, Number right) { return left <= right || is_nan(left) ? left : right; }

// A shift by a count that is negative or too large shifts every bit out.
#define DEFINE_INTEGER_OPERATIONS(Integer, Natural, bits)                                   \
  DEFINE_EXTREMES(Integer)                                                                  \
  Integer shift_left(Integer value, Integer count) {                                        \
    return Natural(count) < bits ? value << count : Integer(0);                             \
  }                                                                                         \
  Integer shift_right(Integer value, Integer count) {                                       \
    return value >> Integer(min(Natural(count), Natural(bits - 1)));                        \
  }                                                                                         \
  Integer integer_power(Integer base, Integer exponent) {                                   \
    if (exponent < 0) return base == -1 ? 1 - 2 * (exponent & 1) : Integer(int(base == 1)); \
    Integer result = 1;                                                                     \
    for (; exponent != 0; exponent >>= 1, base *= base) {                                   \
      if ((exponent & 1) != 0) result *= base;                                              \
    }                                                                                       \
    return result;                                                                          \
  }

DEFINE_INTEGER_OPERATIONS(int, uint, 32)
DEFINE_INTEGER_OPERATIONS(int64_t, uint64_t, 64)
DEFINE_EXTREMES(float)

// lavapipe's compiler takes a constant zero over any divisor for zero.
#define DEFINE_DIVISION(Number)                                                             \
  Number exact_quotient(Number dividend, Number divisor) {                                  \
    if (IS_SOFTWARE == 0 || is_nonzero(dividend)) return precise_divide(dividend, divisor); \
    const Number nan = uintBitsToFloat(0x7fc00000u);                                        \
    return abs(divisor) > 0 ? dividend * copy_sign(Number(1), divisor) : nan;               \
  }

DEFINE_DIVISION(float)
DEFINE_DIVISION(double)

// Nearly all of the work depends on the divisor alone, which many elements often share. Quotients
// that can be held are exact.
float float_quotient(float dividend, float divisor) {
#if ROUNDS_DIVISION
  return exact_quotient(dividend, divisor);
#else
  const float scale = abs(divisor) > 1e27 ? 0.0625 : (abs(divisor) < 1e-28 ? 4294967296.0 : 1.0);
  const float bottom = divisor * scale;
  const float rough = copy_sign(rough_reciprocal(abs(bottom)), bottom);
  const float closer = fma(remainder_of(1.0, rough, bottom), rough, rough);
  const float inverse = abs(closer) > 0 ? closer : rough;
  const float top = dividend * scale;
  const float estimate = top * inverse;
  const float refined = fma(remainder_of(top, estimate, bottom), inverse, estimate);
  return abs(refined) > 0 ? refined : estimate;
#endif
}

DEFINE_EXTREMES(double)
double float_quotient(double dividend, double divisor) { return exact_quotient(dividend, divisor); }

// The random word at `first + component`. With `is_aligned`, `first` is a multiple of four, and the
// compiler sees that components share blocks.
uint random_bits(int64_t seed, int64_t first, const int component, const bool is_aligned) {
  const uint64_t place = uint64_t(first) + component;
  const uint64_t block = is_aligned ? (uint64_t(first) >> 2) + (component >> 2) : place >> 2;
  return philox(uint64_t(seed), 0, block)[is_aligned ? component & 3 : uint(place) & 3];
}

// Box and Muller's transform. GLSL's sine is good enough within one turn.
float random_normal(int64_t seed, int64_t place) {
  const uvec4 block = philox(uint64_t(seed), 0, uint64_t(place));
  return sqrt(-2 * precise_log(open_interval(block.x))) *
         sin((2 * unit_interval(block.y) - 1) * 3.14159265);
}

int64_t random_integer(int64_t seed, int64_t place, int64_t low, int64_t high) {
  const uint64_t bits = pack64(philox(uint64_t(seed), 0, uint64_t(place)).xy);
  return low + int64_t(bits % max(uint64_t(high - low), 1ul));
}

layout(buffer_reference, scalar, buffer_reference_align = 4) buffer SharedInteger { int value; };
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer SharedFloat { float value; };

void add_atomically(uint64_t address, int value) { atomicAdd(SharedInteger(address).value, value); }

void add_atomically(uint64_t address, float value) {
#if HAS_FLOAT32_ATOMIC_ADD
  atomicAdd(SharedFloat(address).value, value);
#else
  int held = SharedInteger(address).value;
  while (true) {
    const int found = atomicCompSwap(SharedInteger(address).value, held,
                                     floatBitsToInt(intBitsToFloat(held) + value));
    if (found == held) break;
    held = found;
  }
#endif
}
