// A function of the reduce engine: the SUM or the weighted MEAN of losses, and their total weight.

#include "kernels/glsl/maths.glsl"

#define STATE(FIELD) FIELD(Value, loss) FIELD(Value, weight)
DECLARE_SUMS

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state = merge(state, State(ITEM(0), ITEM(1)));
  return state;
}

void finish(State state) {
#ifdef MEAN
  state.loss = precise_divide(state.loss, state.weight);
#endif
  SET_RESULT(2, state.loss);
  SET_RESULT(3, state.weight);
}
