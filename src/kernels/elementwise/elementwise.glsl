// Applies the function map_<FUNCTION>, from the file FUNCTIONS, at every position.
//
// Each thread takes VECTORS_PER_THREAD vectors of VECTOR_WIDTH elements along the innermost
// dimension, and loads them all before it computes. Operands 0 to LAST_OPERAND begin with OUTPUTS
// outputs. Operand n has the dtype TYPE_n, and KIND_n says where its values come from.
//
// The function takes and returns `Value`, the value type of the dtype COMMON; it may return bool.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

#define OPERANDS (LAST_OPERAND + 1)

#define VECTOR 0
#define BROADCAST 1
#define CONSTANT 2
#define COUNTER 3

DECLARE_INDEXER(Indexer, RANK, OPERANDS)

struct Parameters {
  uint64_t operands[OPERANDS];  // An address, a constant's bits or a counter's start.
#ifdef RANDOM_WORDS
  uint64_t seed;  // With RANDOM_STATE_IN_MEMORY, the address of the seed and of the offset's start.
  uint64_t offset;
  uint64_t first_position;
#endif
  Index vectors;
  Indexer indexer;
};
#include "gpu/compiler/parameters.glsl"

#define TYPE(n) PASTE(TYPE_, n)
#define KIND(n) PASTE(KIND_, n)

#ifdef RANDOM_WORDS
#include "kernels/glsl/random.glsl"

uint64_t random_index;
uvec4 random_block;
uint random_word;

uvec4 block_at(uint64_t index) {
#ifdef RANDOM_STATE_IN_MEMORY
  const uvec4 state = load_words(parameters.seed, 16);
  return philox(pack64(state.xy), pack64(state.zw) + parameters.offset, index);
#else
  return philox(parameters.seed, parameters.offset, index);
#endif
}

// The components of a vector share blocks, and an element's bits do not depend on the vector's
// length.
void draw_random(Index vector, const int component) {
  const uint64_t first_word =
      (parameters.first_position + uint64_t(vector) * VECTOR_WIDTH) * RANDOM_WORDS;
  random_word =
      (VECTOR_WIDTH * RANDOM_WORDS < 4 ? uint(first_word) : 0) + component * RANDOM_WORDS & 3;
  if (component * RANDOM_WORDS % 4 == 0) {
    random_index = (first_word >> 2) + component * RANDOM_WORDS / 4;
    random_block = block_at(random_index);
  }
}
#endif

#define Value VALUE_TYPE(COMMON)
#include FUNCTIONS
#include "kernels/elementwise/operand_lists.glsl"

#define FETCH(n)                                                                \
  if (KIND(n) == VECTOR || KIND(n) == BROADCAST) {                              \
    words[slot][n] = LOAD_VECTOR(TYPE(n), KIND(n) == VECTOR ? VECTOR_WIDTH : 1, \
                                 parameters.operands[n], offsets[slot][n]);     \
  }

#define READ(n)                                                                              \
  Value PASTE(argument, n);                                                                  \
  if (KIND(n) == CONSTANT) {                                                                 \
    PASTE(argument, n) = FROM_BITS(COMMON, parameters.operands[n]);                          \
  } else if (KIND(n) == COUNTER) {                                                           \
    PASTE(argument, n) = Value(int64_t(parameters.operands[n]) + offsets[slot][n] +          \
                               component * parameters.indexer.strides[0][n]);                \
  } else {                                                                                   \
    const VALUE_TYPE(TYPE(n)) loaded =                                                       \
        COMPONENT(TYPE(n), words[slot][n], KIND(n) == VECTOR ? component : 0);               \
    PASTE(argument, n) = IS_SAME(TYPE(n), COMMON) ? Value(loaded) : CONVERT(COMMON, loaded); \
  }

#define CLEAR(n) words[slot][n] = uvec4(0);

#define KEEP(n)                                                                     \
  if (IS_SAME(TYPE(n), COMMON)) {                                                   \
    SET_COMPONENT(TYPE(n), words[slot][n], component, results[n]);                  \
  } else {                                                                          \
    SET_COMPONENT(TYPE(n), words[slot][n], component, CONVERT(COMMON, results[n])); \
  }

#define WRITE(n) \
  STORE_VECTOR(TYPE(n), VECTOR_WIDTH, parameters.operands[n], offsets[slot][n], words[slot][n]);

void main() {
  const Index first =
      Index(group_index()) * (WORKGROUP_SIZE * VECTORS_PER_THREAD) + Index(gl_LocalInvocationIndex);
  Index offsets[VECTORS_PER_THREAD][OPERANDS];
  uvec4 words[VECTORS_PER_THREAD][OPERANDS];

  [[unroll]] for (int slot = 0; slot < VECTORS_PER_THREAD; ++slot) {
    const Index vector = first + slot * WORKGROUP_SIZE;
    if (vector < parameters.vectors) {
      locate(parameters.indexer, vector * VECTOR_WIDTH, offsets[slot]);
      FOR_EACH_INPUT(FETCH)
    }
  }
  [[unroll]] for (int slot = 0; slot < VECTORS_PER_THREAD; ++slot) {
    if (first + slot * WORKGROUP_SIZE < parameters.vectors) {
      FOR_EACH_OUTPUT(CLEAR)
      [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
        FOR_EACH_INPUT(READ)
#ifdef RANDOM_WORDS
        draw_random(first + slot * WORKGROUP_SIZE, component);
#endif
        Value results[OUTPUTS];
#if OUTPUTS == 1
        results[0] = Value(PASTE(map_, FUNCTION)(ARGUMENTS));
#else
        PASTE(map_, FUNCTION)(ARGUMENTS, results);
#endif
        FOR_EACH_OUTPUT(KEEP)
      }
      FOR_EACH_OUTPUT(WRITE)
    }
  }
}
