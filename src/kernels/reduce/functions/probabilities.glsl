// Reports a fault for a slice that is not a set of weights to draw from, and divides each weight by
// a late input, if there is one.

#include "kernels/glsl/maths.glsl"

#define DIVISOR 1

#define STATE(FIELD) FIELD(int, positive) FIELD(int, invalid)
DECLARE_STATE

State identity() { return State(0, 0); }

State merge(State first, State second) {
  return State(first.positive | second.positive, first.invalid | second.invalid);
}

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state =
      merge(state, State(int(ITEM(0) > 0), int(ITEM(0) < 0 || !is_finite(ITEM(0)))));
  return state;
}

#define Summary int

Summary finish(State state) {
  if (is_leader && (state.positive == 0 || state.invalid != 0))
    report_fault(FAULT_PROBABILITY, 0, 0);
  return 0;
}

Value rewrite(Summary summary, Value items[INPUTS]) {
  if (!(items[0] > 0)) return Value(0);
  return HAS_INPUT(DIVISOR) ? items[0] / items[DIVISOR] : items[0];
}
