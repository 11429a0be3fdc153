// Reductions to one running total: sums, products, counts and norms.

#include "kernels/glsl/maths.glsl"

#define STATE(FIELD) FIELD(Value, total)

#ifdef PRODUCT
DECLARE_STATE
State identity() { return State(Value(1)); }
State merge(State first, State second) { return State(first.total * second.total); }
#elif defined(EXCLUSIVE_OR)
DECLARE_STATE
State identity() { return State(Value(0)); }
State merge(State first, State second) { return State(first.total ^ second.total); }
#else
DECLARE_SUMS
#endif

#if defined(NAN_SUM)
Value term(Value item) { return is_nan(item) ? Value(0) : item; }
#elif defined(NORM_0)
Value term(Value item) { return Value(is_nonzero(item)); }
#elif defined(NORM_1)
Value term(Value item) { return abs(item); }
#elif defined(NORM_2)
Value term(Value item) { return item * item; }
#elif defined(NORM)
Value term(Value item) { return precise_pow(abs(item), SCALAR(0)); }
#else
Value term(Value item) { return item; }
#endif

State summarise(const int column) {
#if defined(COUNT_NONZERO)
  int count = 0;
  FOR_EACH_ITEM count += int(is_nonzero(RAW_ITEM(0, slot, column + component)));
  return State(Value(count));
#elif defined(WEIGHTED_SUM)
  State state = identity();
  FOR_EACH_ITEM state.total += HAS_INPUT(1) ? ITEM(0) * ITEM(1) : ITEM(0);
  return state;
#elif defined(COUNT_UNEQUAL)
  bool differs = false;
  FOR_EACH_ITEM differs = differs || is_nan(ITEM(0)) || ITEM(0) != ITEM(1);
  return State(Value(differs));
#else
  State state = identity();
  FOR_EACH_ITEM state = merge(state, State(term(ITEM(0))));
  return state;
#endif
}

void finish(State state) {
#if defined(MEAN)
  state.total = precise_divide(state.total, LENGTH);
#elif defined(NORM_2)
  state.total = precise_sqrt(state.total);
#elif defined(NORM)
  state.total = precise_pow(state.total, SCALAR(1));
#endif
  SET_RESULT(INPUTS, state.total);
}
