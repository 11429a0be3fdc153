// Writes whether each lane holds the same elements of Sums as of Left, in the same order.

#include "kernels/glsl/matrices.glsl"
#include "kernels/glsl/types.glsl"

struct Parameters {
  uint64_t answer;
};
#include "gpu/compiler/parameters.glsl"

#define COUNT (MATRIX_M * MATRIX_N)
shared uvec4 wide[COUNT / 4];
shared uvec4 narrow[COUNT / 8];

void main() {
  bool agrees = false;
#if MATRIX_N == MATRIX_K
  for (uint vector = gl_LocalInvocationIndex; vector < COUNT / 8; vector += WORKGROUP_SIZE) {
    uvec4 words = uvec4(0);
    [[unroll]] for (uint component = 0; component < 8; ++component) {
      SET_COMPONENT(ELEMENT, words, component, float(vector * 8 + component));
    }
    narrow[vector] = words;
    wide[2 * vector] = floatBitsToUint(vec4(0, 1, 2, 3) + vector * 8);
    wide[2 * vector + 1] = floatBitsToUint(vec4(4, 5, 6, 7) + vector * 8);
  }
  barrier();
  Sums sums;
  Left left;
  LOAD_SUMS(sums, wide, 0, MATRIX_N / 4, ROW_MAJOR);
  LOAD_LEFT(left, narrow, 0, MATRIX_N / 8, ROW_MAJOR);
  agrees = sums.length() == left.length();
  for (int element = 0; agrees && element < sums.length(); ++element) {
    agrees = sums[element] == float(left[element]);
  }
#endif
  agrees = subgroupAll(agrees);
  if (subgroupElect()) STORE(i32, parameters.answer, 0, agrees);
}
