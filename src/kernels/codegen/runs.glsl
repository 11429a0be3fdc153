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

// The component `component` of a run.
#define RUN_COMPONENT(T, run) \
  COMPONENT(T, run[component / VECTOR_WIDTH_OF(T)], component % VECTOR_WIDTH_OF(T))
#define SET_RUN_COMPONENT(T, run, value) \
  SET_COMPONENT(T, run[component / VECTOR_WIDTH_OF(T)], component % VECTOR_WIDTH_OF(T), value)
