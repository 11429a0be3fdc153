// One workgroup answers one of the questions of checks.cpp, in place. The words come from memory,
// so that no compiler can work the answers out.

#include "kernels/glsl/half_pairs.glsl"
#include "kernels/glsl/types.glsl"

struct Parameters {
  uint64_t words;
};
#include "gpu/compiler/parameters.glsl"

#define GIVEN(index) LOAD(f32, parameters.words, index)

void main() {
  const uint lane = gl_SubgroupInvocationID;
#if defined(HALVES)
  const uint thread = gl_LocalInvocationIndex;
  const float value = GIVEN(thread);
  const uint bits = half_bits(value);
  STORE(i32, parameters.words, thread, int(convert_f16(value) != value ? bits : ~0u));
#elif defined(HALF_DOTS)
  // Each thread squares its pair.
  const uint thread = gl_LocalInvocationIndex;
  const f16vec2 pair = unpackFloat2x16(uint(LOAD(i32, parameters.words, thread)));
  STORE(f32, parameters.words, thread, add_pair(pair, pair, 0.0));
#elif defined(ARITHMETIC)
  if (gl_LocalInvocationIndex > 0) return;
  const float large = GIVEN(0);
  const float small = GIVEN(1);
  const float infinite = GIVEN(2);
  const float near_one = GIVEN(3);
  const bool keeps_order = large + small - large == 0 && small + 12582912.0 - 12582912.0 == 1 &&
                           is_nan(infinite - infinite);
  const bool fuses = fma(near_one, near_one, GIVEN(4)) != 0;
  const bool keeps_subnormals = is_nonzero(GIVEN(5) * small);
  STORE(i32, parameters.words, 0, keeps_order);
  STORE(i32, parameters.words, 1, fuses);
  STORE(i32, parameters.words, 2, keeps_subnormals);
#else
  // Each thread is given its own number.
  const int first = int(gl_SubgroupID * SUBGROUP_SIZE);
  const int thread = min(first + int(lane), WORKGROUP_SIZE - 1);
  const int own = LOAD(i32, parameters.words, thread);
  const int last = first + SUBGROUP_SIZE - 1;
  bool is_right = true;
#define EXPECT(condition) is_right = all(bvec2(is_right, condition))
#if defined(SHUFFLES)
  const uvec4 odd = subgroupBallot((own & 1) != 0);
  EXPECT(subgroupBallotBitCount(odd) == SUBGROUP_SIZE / 2);
  EXPECT(subgroupBallotExclusiveBitCount(odd) == lane / 2);
  EXPECT(subgroupShuffle(own, SUBGROUP_SIZE - 1 - lane) == last - int(lane));
  EXPECT(subgroupShuffleXor(int64_t(own) << 33, SUBGROUP_SIZE / 2) >> 33 ==
         (own ^ SUBGROUP_SIZE / 2));
  EXPECT(subgroupShuffleUp(own, 1) == own - 1 || lane == 0);
  EXPECT(subgroupAny(own == last));
  EXPECT(!subgroupAll(own == last));
#else
  EXPECT(subgroupAdd(float(own)) == (first + last) * SUBGROUP_SIZE / 2);
  EXPECT(subgroupExclusiveAdd(own) == (first + own - 1) * int(lane) / 2);
  EXPECT(subgroupMax(float(own)) == last);
  EXPECT(subgroupMin(uint(own)) == first);
#endif
  STORE(i32, parameters.words, thread, is_right ? -1 : 0);
#endif
}
