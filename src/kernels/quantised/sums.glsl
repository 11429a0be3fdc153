// A function of the reduce engine: the dot product of int8 weights and a floating row, times a
// scale.

#define STATE(FIELD) FIELD(Value, total)
DECLARE_SUMS

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state.total = fma(ITEM(0), ITEM(1), state.total);
  return state;
}

void finish(State state) { SET_RESULT(3, state.total * GIVEN(2)); }
