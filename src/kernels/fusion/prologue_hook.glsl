// LOAD_STREAMED_n(T, base, index) loads a vector of PROLOGUE_WIDTH elements of the kernel's `n`th
// streamed operand, or computes it if the operations that make it have joined this kernel. A kernel
// that uses it includes prologue.glsl after its own code, and before any epilogue.

#include "kernels/glsl/indexing.glsl"

#ifdef PROLOGUE_0
uvec4 load_prologue_0(Index offset);
#define LOAD_STREAMED_0(T, base, index) load_prologue_0(index)
#else
#define LOAD_STREAMED_0(T, base, index) LOAD_VECTOR(T, PROLOGUE_WIDTH, base, index)
#endif

#ifdef PROLOGUE_1
uvec4 load_prologue_1(Index offset);
#define LOAD_STREAMED_1(T, base, index) load_prologue_1(index)
#else
#define LOAD_STREAMED_1(T, base, index) LOAD_VECTOR(T, PROLOGUE_WIDTH, base, index)
#endif
