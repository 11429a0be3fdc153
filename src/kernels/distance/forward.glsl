// A function of the reduce engine: a norm of the difference of two inputs. The macro ORDER_0,
// ORDER_1, ORDER_2, ORDER_INFINITY or ANY_ORDER chooses it. The scalars are the order and its
// inverse.

#include "kernels/glsl/maths.glsl"

#define STATE(FIELD) FIELD(Value, total)

#ifdef ORDER_INFINITY
DECLARE_STATE
State identity() { return State(Value(0)); }
State merge(State first, State second) {
  return is_nan(first.total) || first.total >= second.total ? first : second;
}
#else
DECLARE_SUMS
#endif

Value term(Value gap) {
#if defined(ORDER_0)
  return is_nan(gap) ? gap : Value(is_nonzero(gap));
#elif defined(ORDER_2)
  return gap * gap;
#elif defined(ANY_ORDER)
  return precise_pow(abs(gap), SCALAR(0));
#else
  return abs(gap);
#endif
}

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state = merge(state, State(term(ITEM(0) - ITEM(1))));
  return state;
}

void finish(State state) {
#if defined(ORDER_2)
  state.total = precise_sqrt(state.total);
#elif defined(ANY_ORDER)
  state.total = precise_pow(state.total, SCALAR(1));
#endif
  SET_RESULT(INPUTS, state.total);
}
