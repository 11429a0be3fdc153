// Decodes packed weights into a dense matrix of the dtype RESULT. A thread takes one run.

#include PACKED_FORMAT

struct Parameters {
  uint64_t result;
  Weights weights;
  Index runs;
  Divisor runs_per_output;
};
#include "gpu/compiler/parameters.glsl"

#define WIDTH (RUN > 1 ? WIDEST_VECTOR(RESULT) : 1)

void main() {
#ifdef PREPARES
  prepare_format(parameters.weights);
#endif
  const Index number = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (number >= parameters.runs) return;
  Index output_number = number;
  const Index first = peel(output_number, parameters.runs_per_output) * RUN;
  const Run run = fetch_run(parameters.weights, 0, output_number, first);
  FOR(vector, RUN / WIDTH) {
    uvec4 words = uvec4(0);
    FOR(component, WIDTH)
      SET_COMPONENT(RESULT, words, component, weight_of(run, vector * WIDTH + component));
    STORE_VECTOR(RESULT, WIDTH, parameters.result, number * RUN + vector * WIDTH, words);
  }
}
