// The product of complex numbers, whose real and imaginary parts are separate operands. As in
// kernels/glsl/product.glsl, the exponent is summed apart.

#include "kernels/glsl/maths.glsl"

#define STATE(FIELD) FIELD(Value, real) FIELD(Value, imaginary) FIELD(int, exponent)
DECLARE_STATE

State identity() { return State(Value(1), Value(0), 0); }

State factor_of(Value real, Value imaginary, int exponent) {
  int excess;
  fraction_of(max(abs(real), abs(imaginary)), excess);
  return State(times_power_of_two(real, -excess), times_power_of_two(imaginary, -excess),
               clamp(exponent + excess, -(1 << 28), 1 << 28));
}

State merge(State first, State second) {
  return factor_of(first.real * second.real - first.imaginary * second.imaginary,
                   first.real * second.imaginary + first.imaginary * second.real,
                   first.exponent + second.exponent);
}

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state = merge(state, factor_of(ITEM(0), ITEM(1), 0));
  return state;
}

void finish(State state) {
  SET_RESULT(2, with_exponent(state.real, state.exponent));
  SET_RESULT(3, with_exponent(state.imaginary, state.exponent));
}
