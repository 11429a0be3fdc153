// How a generated kernel reaches its operands. It names each by the number of its parameter word.
//
// A run is RUN_WIDTH consecutive elements, which are moved as aligned vectors. An index of a run is
// a multiple of RUN_WIDTH.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

#define FOR_EACH_SLOT [[unroll]] for (int slot = 0; slot < RUN_SLOTS; ++slot)
#define FOR_EACH_COMPONENT [[unroll]] for (int component = 0; component < RUN_WIDTH; ++component)

#define VECTOR_WIDTH_OF(T) (RUN_WIDTH > WIDEST_VECTOR(T) ? WIDEST_VECTOR(T) : RUN_WIDTH)
#define RUN_VECTORS(T) (RUN_WIDTH / VECTOR_WIDTH_OF(T))
#define FOR_EACH_VECTOR(T) [[unroll]] for (int vector = 0; vector < RUN_VECTORS(T); ++vector)

#define CLEAR_RUN(T, run) FOR_EACH_VECTOR(T) run[vector] = uvec4(0)
#define FETCH_RUN(T, run, word, index) \
  FOR_EACH_VECTOR(T)                   \
  run[vector] =                        \
      LOAD_VECTOR(T, VECTOR_WIDTH_OF(T), WORD(word), (index) + vector * VECTOR_WIDTH_OF(T))
#define STORE_RUN(T, run, word, index)                                                   \
  FOR_EACH_VECTOR(T)                                                                     \
  STORE_VECTOR(T, VECTOR_WIDTH_OF(T), WORD(word), (index) + vector * VECTOR_WIDTH_OF(T), \
               run[vector])

uvec2 extract_bits(uvec4 words, uint component, const uint size) {
  if (size == 8) return component == 0 ? words.xy : words.zw;
  return uvec2(words[component * size >> 2] >> (component * size & 3) * 8 & ~0u >> 32 - size * 8,
               0);
}

// The component `component` of a run, as a value or as the bits that memory holds.
#define RUN_COMPONENT(T, run) \
  COMPONENT(T, run[component / VECTOR_WIDTH_OF(T)], component % VECTOR_WIDTH_OF(T))
#define RUN_BITS(T, run) \
  extract_bits(run[component / VECTOR_WIDTH_OF(T)], component % VECTOR_WIDTH_OF(T), SIZE(T))
#define SET_RUN_BITS(T, run, bits) \
  insert_bits(run[component / VECTOR_WIDTH_OF(T)], component % VECTOR_WIDTH_OF(T), SIZE(T), bits)

#define LOAD_BITS(T, base, index) LOAD_VECTOR(T, 1, base, index).xy
#define STORE_BITS(T, base, index, bits) STORE_VECTOR(T, 1, base, index, uvec4(bits, 0, 0))
#define DECODE(T, bits) COMPONENT(T, uvec4(bits, 0, 0), 0)
// Keeps the driver from contracting arithmetic across two operators. bfloat16 is rounded by integer
// arithmetic, which does that already.
#define HIDE(T, bits) (IS_SAME(T, bf16) || IS_SAME(T, i16) ? (bits) : OPAQUE(bits))

// Rounds to bfloat16 in half the integer operations. The product passes on a NaN, and is too small
// to change a number. A NaN's bits and a subnormal may differ from a store's, which arithmetic
// hides.
float bfloat_operand(float value) {
  const uint bits = floatBitsToUint(value);
  const uint rounded = bits + 0x7fffu + (bits >> 16 & 1) & 0xffff0000u;
  // Not an fma: NVIDIA's flushes subnormals, though its sums keep them.
  precise float result = uintBitsToFloat(rounded) + value * 1e-30;
  return result;
}

Index natural_quotient(Index position, Divisor divisor) { return quotient(position, divisor); }
Index natural_rest(Index position, Divisor divisor) { return peel(position, divisor); }
