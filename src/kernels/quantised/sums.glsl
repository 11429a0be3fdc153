// A function of the reduce engine: the dot product of quantised weights and a floating row.
//
// The inputs of INT8 are the weights and the row, and a scale is given. Those of INT4 are the bytes,
// the row's even and odd elements, the scales and the offsets.

#include "kernels/quantised/weights.glsl"

#define STATE(FIELD) FIELD(Value, total)
DECLARE_SUMS

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM {
#ifdef INT8
    state.total = fma(ITEM(0), ITEM(1), state.total);
#else
    Value weights[2];
    map_expand_nibbles(ITEM(0), ITEM(3), ITEM(4), weights);
    state.total = fma(weights[1], ITEM(2), fma(weights[0], ITEM(1), state.total));
#endif
  }
  return state;
}

void finish(State state) {
#ifdef INT8
  SET_RESULT(3, state.total * GIVEN(2));
#else
  SET_RESULT(5, state.total);
#endif
}
