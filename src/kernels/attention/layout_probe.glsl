// Writes whether each lane holds the same elements of Sums as of Left, in the same order.

#include "kernels/glsl/matrices.glsl"
#include "kernels/glsl/types.glsl"

struct Parameters {
  uint64_t answer;
};
#include "gpu/compiler/parameters.glsl"

#define COUNT (MATRIX_ROWS * MATRIX_COLUMNS)
shared uvec4 wide[COUNT / 4];
shared uvec4 narrow[COUNT / 8];

void main() {
  bool agrees = false;
#if MATRIX_COLUMNS == MATRIX_DEPTH
  for (uint packet = gl_LocalInvocationIndex; packet < COUNT / 8; packet += WORKGROUP_SIZE) {
    uvec4 words = uvec4(0);
    [[unroll]] for (uint lane = 0; lane < 8; ++lane) {
      SET_LANE(ELEMENT, words, lane, float(packet * 8 + lane));
    }
    narrow[packet] = words;
    wide[2 * packet] = floatBitsToUint(vec4(0, 1, 2, 3) + packet * 8);
    wide[2 * packet + 1] = floatBitsToUint(vec4(4, 5, 6, 7) + packet * 8);
  }
  barrier();
  Sums sums;
  Left left;
  LOAD_SUMS(sums, wide, 0, MATRIX_COLUMNS / 4, ROW_MAJOR);
  LOAD_LEFT(left, narrow, 0, MATRIX_COLUMNS / 8, ROW_MAJOR);
  agrees = sums.length() == left.length();
  for (int element = 0; agrees && element < sums.length(); ++element) {
    agrees = sums[element] == float(left[element]);
  }
#endif
  agrees = subgroupAll(agrees);
  if (subgroupElect()) STORE(i32, parameters.answer, 0, agrees);
}
