// Opens the text of a fused kernel that stands at the end of reduce/reduce.glsl. That kernel keeps
// its order of additions, and calls the text in place of its loads and stores.

#define RUN_WIDTH VECTOR_WIDTH
#define RUN_SLOTS SLOTS
#define WORD(word) epilogue_words[word]

#include "kernels/fusion/elements.glsl"

#define SET_ITEM(n, bits) insert_bits(chunk[slot][n], component, SIZE(TYPE(n)), bits)
