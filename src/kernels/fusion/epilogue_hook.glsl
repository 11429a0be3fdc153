// apply_epilogue(words, offset) gives what a vector of the result becomes under the operations that
// have joined this kernel. A kernel that calls it ends by defining EPILOGUE_WIDTH, its vectors'
// length, and including epilogue.glsl.

#include "kernels/glsl/indexing.glsl"

#ifdef EPILOGUE
uvec4 apply_epilogue(uvec4 words, Index offset);
#else
#define apply_epilogue(words, offset) (words)
#endif
