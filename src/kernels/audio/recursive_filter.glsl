// The feedback of an IIR filter over the samples from `first` up to `end`; see audio.h. A thread
// takes one row, and keeps its last KEPT outputs in registers.

#include "kernels/glsl/types.glsl"

struct Parameters {
  uint64_t outputs;
  uint64_t inputs;
  uint64_t feedback;
  int64_t rows;
  int64_t channels;
  int64_t samples;
  int64_t order;
  int64_t first;
  int64_t end;
};
#include "gpu/compiler/parameters.glsl"

#define Value VALUE_TYPE(TYPE)
#if UNROLLS
#define FOR_EACH_TAP [[unroll]] for (int tap = 0; tap < KEPT; ++tap)
#else
#define FOR_EACH_TAP [[dont_unroll]] for (int tap = 0; tap < KEPT; ++tap)
#endif

void main() {
  const int64_t row = int64_t(group_index()) * WORKGROUP_SIZE + gl_LocalInvocationIndex;
  if (row >= parameters.rows) return;
  const int64_t inputs = row * parameters.samples;
  const int64_t outputs = inputs + (row + 1) * parameters.order;
  const int spare = KEPT - int(parameters.order);
  Value history[KEPT + 1];
  Value weights[KEPT];
  FOR_EACH_TAP {
    history[tap] = weights[tap] = 0;
    if (tap < spare) continue;
    history[tap] = LOAD(TYPE, parameters.outputs, outputs + parameters.first - KEPT + tap);
    weights[tap] =
        LOAD(TYPE, parameters.feedback, row % parameters.channels * parameters.order + tap - spare);
  }
  for (int64_t time = parameters.first; time < parameters.end; ++time) {
    Value value = LOAD(TYPE, parameters.inputs, inputs + time);
    FOR_EACH_TAP value -= tap < spare ? 0 : history[tap] * weights[tap];
    history[KEPT] = value;
    FOR_EACH_TAP history[tap] = history[tap + 1];
    STORE(TYPE, parameters.outputs, outputs + time, value);
  }
}
