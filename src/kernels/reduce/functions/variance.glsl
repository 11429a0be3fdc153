// VARIANCE or its root, DEVIATION, and the mean. The scalar is the divisor.

#include "kernels/reduce/functions/moments.glsl"

#define summarise moments_of

void finish(State state) {
  Value spread = precise_divide(state.squares, SCALAR(0));
#ifdef DEVIATION
  spread = precise_sqrt(spread);
#endif
  SET_RESULT(1, spread);
  SET_RESULT(2, state.mean);
}
