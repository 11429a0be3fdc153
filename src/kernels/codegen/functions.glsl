// Opens a generated text of scalar functions, which stands at the end of the kernel that calls
// them. Their words come before any epilogue's.

#include "kernels/codegen/runs.glsl"

#define RUN_WIDTH 1
#define WORD(word) prologue_words[word]
