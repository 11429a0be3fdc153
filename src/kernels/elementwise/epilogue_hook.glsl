// follow(words, offset) gives what a packet of the result becomes under the maps that have
// joined this kernel. A kernel that calls it ends by defining FOLLOWED_LANES, its packets' length,
// and including followers.glsl.

#include "kernels/glsl/indexing.glsl"

#ifdef FOLLOWERS
uvec4 follow(uvec4 words, Index offset);
#else
#define follow(words, offset) (words)
#endif
