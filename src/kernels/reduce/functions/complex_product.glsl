// The product of complex numbers, whose real and imaginary parts are separate operands.

#define STATE(FIELD) FIELD(Value, real) FIELD(Value, imaginary)
DECLARE_STATE

State identity() { return State(Value(1), Value(0)); }

State merge(State first, State second) {
  return State(first.real * second.real - first.imaginary * second.imaginary,
               first.real * second.imaginary + first.imaginary * second.real);
}

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state = merge(state, State(ITEM(0), ITEM(1)));
  return state;
}

void finish(State state) {
  SET_RESULT(2, state.real);
  SET_RESULT(3, state.imaginary);
}
