// Adds up the partial sums of a split contraction, in a fixed order, and stores the result.
//
// TEAM threads share each run of RESULT_LANES results. PARTIAL is the dtype of the partial sums.

#include "kernels/gemm/result.glsl"

struct Parameters {
  uint64_t partials;
  Result result;
  Index results;
  Index splits;
  Divisor columns;
  Divisor rows;
};
#include "gpu/compiler/parameters.glsl"

#define PACKETS (WORKGROUP_SIZE / TEAM)

#if TEAM > 1
shared Value shares[RESULT_LANES][WORKGROUP_SIZE];
#endif

void main() {
  const uint thread = gl_LocalInvocationIndex;
  const int member = int(thread / PACKETS);
  Index position = (Index(group_index()) * PACKETS + Index(thread % PACKETS)) * RESULT_LANES;
  const bool is_active = position < parameters.results;

  Value sums[RESULT_LANES];
  [[unroll]] for (int lane = 0; lane < RESULT_LANES; ++lane) sums[lane] = 0;
  if (is_active) {
    for (Index split = member; split < parameters.splits; split += TEAM) {
      const uvec4 words = LOAD_PACKET(PARTIAL, RESULT_LANES, parameters.partials,
                                      split * parameters.results + position);
      [[unroll]] for (int lane = 0; lane < RESULT_LANES; ++lane) {
        sums[lane] += LANE(PARTIAL, words, lane);
      }
    }
  }
#if TEAM > 1
  [[unroll]] for (int lane = 0; lane < RESULT_LANES; ++lane) shares[lane][thread] = sums[lane];
  barrier();
  if (member != 0) return;
  [[unroll]] for (int other = 1; other < TEAM; ++other) {
    [[unroll]] for (int lane = 0; lane < RESULT_LANES; ++lane) {
      sums[lane] += shares[lane][thread + other * PACKETS];
    }
  }
#endif
  if (!is_active) return;
  const Index column = peel(position, parameters.columns);
  const Index row = peel(position, parameters.rows);
  store_result(parameters.result, position, row, column, sums);
}

#define FOLLOWED_LANES RESULT_LANES
#include "kernels/elementwise/epilogue.glsl"
