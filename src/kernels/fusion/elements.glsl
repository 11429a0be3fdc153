// What the text of a fused kernel uses. That text defines these functions, each for the run of
// elements at the position `r` of the slice `x`. Without a reduction, `x` is the position.
//
//   fetch_late      loads what the stores need
//   store_elements  computes and stores
//   fetch_early     loads what the reduction's inputs need
//   make_items      computes those
//   store_slice     loads, computes and stores what there is once for each slice
//
// A value passes between operations as the bits that memory would hold, so each is rounded as it
// would be in a kernel of its own.

#include "kernels/codegen/runs.glsl"

// Keeps the driver from contracting arithmetic across operations. bfloat16 is rounded by integer
// arithmetic, which does that already.
#define HIDE(T, bits) (IS_SAME(T, bf16) || IS_SAME(T, i16) ? (bits) : OPAQUE(bits))
#define ENCODE(T, value) HIDE(T, PASTE(encode_, T)(value))
#define DECODE(T, bits) COMPONENT(T, uvec4(bits, 0, 0), 0)

#define LOW(word) int(unpack32(WORD(word)).x)
#define HIGH(word) int(unpack32(WORD(word)).y)
Index rest_of(Index position, Divisor divisor) { return peel(position, divisor); }

uvec2 extract_bits(uvec4 words, uint component, const uint size) {
  if (size == 8) return component == 0 ? words.xy : words.zw;
  return uvec2(words[component * size >> 2] >> (component * size & 3) * 8 & ~0u >> 32 - size * 8,
               0);
}
#define RUN_BITS(T, run, place) \
  extract_bits(run[(place) / VECTOR_WIDTH_OF(T)], (place) % VECTOR_WIDTH_OF(T), SIZE(T))
#define SET_RUN_BITS(T, run, bits) \
  insert_bits(run[component / VECTOR_WIDTH_OF(T)], component % VECTOR_WIDTH_OF(T), SIZE(T), bits)

// For an operand that is the same along a run, and for one whose elements lie `step` apart.
#define FETCH_ONE(T, run, word, index) run[0] = LOAD_VECTOR(T, 1, WORD(word), index)
#define STORE_ONE(T, run, word, index) STORE_VECTOR(T, 1, WORD(word), index, run[0])
#define FETCH_APART(T, run, word, index, step)                                            \
  {                                                                                       \
    CLEAR_RUN(T, run);                                                                    \
    FOR_EACH_COMPONENT                                                                    \
    SET_RUN_BITS(T, run, LOAD_VECTOR(T, 1, WORD(word), (index) + component * (step)).xy); \
  }
#define STORE_APART(T, run, word, index, step)                 \
  FOR_EACH_COMPONENT                                           \
  STORE_VECTOR(T, 1, WORD(word), (index) + component * (step), \
               uvec4(RUN_BITS(T, run, component), 0, 0))
