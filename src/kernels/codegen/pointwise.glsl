// The frame of a generated kernel without reductions. The generated text defines WORDS, includes
// this, and then defines compute().
//
// Each thread takes RUN_SLOTS runs. A kernel that works in place on all of word 0 uses FETCH_OWN
// and STORE_OWN for that, and can then be the apply_epilogue() of the kernel that produces it.
//
// With TILE_RUNS, some operand is dense from row to row. A workgroup then takes a tile, in which
// THREADS_ACROSS neighbouring threads go down a column, so that both directions coalesce.

#include "kernels/codegen/runs.glsl"

#define FOR_EACH_FETCH FOR_EACH_SLOT

void compute();

#ifdef EPILOGUE
#define RUN_WIDTH EPILOGUE_WIDTH
#define RUN_SLOTS 1
#define WORD(word) epilogue_words[(word) - 1]

uvec4 epilogue_values;
Index epilogue_offset;

#define SLOT_POSITION epilogue_offset
#define IS_SLOT_FILLED true
// The driver must not contract anything across the two kernels.
#define FETCH_OWN(T, run, word, index) run[0] = OPAQUE(epilogue_values)
#define STORE_OWN(T, run, word, index) epilogue_values = run[0]

uvec4 apply_epilogue(uvec4 words, Index offset) {
  epilogue_values = words;
  epilogue_offset = offset;
  compute();
  return epilogue_values;
}
#else
struct Parameters {
  uint64_t words[WORDS];
  Index count;
#ifdef TILE_RUNS
  Index row_length;
  Divisor tiles_per_row;
#endif
};
#include "gpu/compiler/parameters.glsl"

#define WORD(word) parameters.words[word]

#ifdef TILE_RUNS
Index slot_start(const int slot) {
  const int thread = int(gl_LocalInvocationIndex);
  Index band = Index(group_index());
  const Index tile = peel(band, parameters.tiles_per_row);
  const Index column = (tile * TILE_RUNS + thread / THREADS_ACROSS % TILE_RUNS) * RUN_WIDTH;
  const Index row = (band * RUN_SLOTS + slot) * (WORKGROUP_SIZE / TILE_RUNS) +
                    thread / (THREADS_ACROSS * TILE_RUNS) * THREADS_ACROSS +
                    thread % THREADS_ACROSS;
  return column < parameters.row_length ? row * parameters.row_length + column : parameters.count;
}
#else
Index slot_start(const int slot) {
  return ((Index(group_index()) * RUN_SLOTS + slot) * WORKGROUP_SIZE +
          Index(gl_LocalInvocationIndex)) *
         RUN_WIDTH;
}
#endif

// A slot past the end repeats the last run, so that no load needs a branch.
#define SLOT_POSITION min(slot_start(slot), parameters.count - RUN_WIDTH)
#define IS_SLOT_FILLED (slot_start(slot) < parameters.count)
#define FETCH_OWN FETCH_RUN
#define STORE_OWN STORE_RUN

void main() { compute(); }
#endif
