// The input gradient of SOFTMAX or LOG_SOFTMAX, from its output and that output's gradient.

#include "kernels/glsl/maths.glsl"

#define GRADIENT 0
#define FORWARD 1
#define NEUTRAL 0

#define STATE(FIELD) FIELD(Value, total)
DECLARE_SUMS
#define Summary State

State summarise(const int column) {
  State state = identity();
#ifdef SOFTMAX
  FOR_EACH_ITEM state.total += ITEM(GRADIENT) * ITEM(FORWARD);
#else
  FOR_EACH_ITEM state.total += ITEM(GRADIENT);
#endif
  return state;
}

Summary finish(State state) { return state; }

Value rewrite(Summary summary, Value items[INPUTS]) {
#ifdef SOFTMAX
  return (items[GRADIENT] - summary.total) * items[FORWARD];
#else
  return items[GRADIENT] - precise_exp(items[FORWARD]) * summary.total;
#endif
}
