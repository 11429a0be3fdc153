// Opens a generated text that stands at the end of reduce/reduce.glsl. That kernel keeps its order
// of additions, and calls the text in place of its loads and stores:
//
//   fetch          computes the items of this thread's chunk
//   store_slice    computes and stores what there is once for each slice
//   rewrite_chunk  computes and stores the chunk's elements

#define RUN_WIDTH VECTOR_WIDTH
#define RUN_SLOTS SLOTS
#define WORD(word) epilogue_words[word]

#include "kernels/codegen/runs.glsl"

#define SLICE (tile_start + team)
#define SLOT_POSITION position_of(slot)
#define IS_SLOT_FILLED is_filled(slot)
#define FOR_EACH_FETCH FOR_EACH_SLOT if (IS_SLOT_FILLED)

#define CLEAR_ITEMS(n) chunk[slot][n] = uvec4(0)
#define SET_ITEM(n, bits) insert_bits(chunk[slot][n], component, SIZE(TYPE(n)), bits)
