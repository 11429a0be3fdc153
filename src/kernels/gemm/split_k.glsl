// The second kernel of split-K: adds up the partial sums in a fixed order, and stores the result.
//
// TEAM threads share each run of RESULT_WIDTH results. PARTIAL is the dtype of the partial sums.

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

#define VECTORS (WORKGROUP_SIZE / TEAM)

#if TEAM > 1
shared Value shares[RESULT_WIDTH][WORKGROUP_SIZE];
#endif

void main() {
  const uint thread = gl_LocalInvocationIndex;
  const int member = int(thread / VECTORS);
  Index position = (Index(group_index()) * VECTORS + Index(thread % VECTORS)) * RESULT_WIDTH;
  const bool is_active = position < parameters.results;

  Value sums[RESULT_WIDTH];
  [[unroll]] for (int component = 0; component < RESULT_WIDTH; ++component)
    sums[component] = 0;
  if (is_active) {
    for (Index split = member; split < parameters.splits; split += TEAM) {
      const uvec4 words = LOAD_VECTOR(PARTIAL, RESULT_WIDTH, parameters.partials,
                                      split * parameters.results + position);
      [[unroll]] for (int component = 0; component < RESULT_WIDTH; ++component) {
        sums[component] += COMPONENT(PARTIAL, words, component);
      }
    }
  }
#if TEAM > 1
  [[unroll]] for (int component = 0; component < RESULT_WIDTH; ++component)
    shares[component][thread] = sums[component];
  barrier();
  if (member != 0) return;
  [[unroll]] for (int other = 1; other < TEAM; ++other) {
    [[unroll]] for (int component = 0; component < RESULT_WIDTH; ++component) {
      sums[component] += shares[component][thread + other * VECTORS];
    }
  }
#endif
  if (!is_active) return;
  const Index column = peel(position, parameters.columns);
  const Index row = peel(position, parameters.rows);
  store_result(parameters.result, position, row, column, sums);
}

#define EPILOGUE_WIDTH RESULT_WIDTH
#include "kernels/fusion/epilogue.glsl"
