// A function of the reduce engine: the gradient of forward.glsl for its first input, summed over
// the rows of the second. Then come the distances and their gradients. The scalar is the order less
// one.

#include "kernels/glsl/maths.glsl"

#define STATE(FIELD) FIELD(Value, total)
DECLARE_SUMS

// Zero where the norm has a corner.
Value slope(Value gap, Value norm) {
  if (gap == 0) return Value(0);
#if defined(ORDER_0)
  return Value(0);
#elif defined(ORDER_1)
  return sign(gap);
#elif defined(ORDER_INFINITY)
  return abs(gap) == norm ? sign(gap) : Value(0);
#elif defined(ORDER_2)
  return norm == 0 ? Value(0) : gap / norm;
#else
  return norm == 0 ? Value(0) : sign(gap) * precise_pow(abs(gap) / norm, SCALAR(0));
#endif
}

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state.total += ITEM(3) * slope(ITEM(0) - ITEM(1), ITEM(2));
  return state;
}

void finish(State state) { SET_RESULT(INPUTS, state.total); }
