// Opens a generated text that computes one vector of another kernel's operand, which is word 0.
// fusion/prologue.glsl includes the text, and says where its other words begin.

#include "kernels/codegen/runs.glsl"

#define RUN_WIDTH PROLOGUE_WIDTH
#define RUN_SLOTS 1
#define WORD(word) prologue_words[FIRST_WORD + (word) - 1]
#define FOR_EACH_FETCH FOR_EACH_SLOT
#define SLOT_POSITION offset
#define IS_SLOT_FILLED true
#define STORE_OWN(T, run, word, index) loaded = run[0]
