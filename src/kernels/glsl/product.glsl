// The `State` of a product of floating `Value`s, which the includer declares. Its fields are
// `Value fraction`, `int exponent` and, in a LONG_PRODUCT, `float correction`.
//
// Factors are multiplied in a tree, whose branches may overflow where no running product does. So
// the exponent is summed apart. A LONG_PRODUCT of floats also carries what its roundings left out:
// factors near one round more often down than up, and millions of them would drift by per cents.

State identity() {
  State state;
  state.fraction = 1;
  state.exponent = 0;
#ifdef LONG_PRODUCT
  state.correction = 0;
#endif
  return state;
}

State factor_of(Value value) {
  State state = identity();
  state.fraction = fraction_of(value, state.exponent);
  return state;
}

// For up to a hundred factors in a row, and for results.
State multiply_roughly(State first, State second) {
  State state = identity();
  state.fraction = first.fraction * second.fraction;
  state.exponent = first.exponent + second.exponent;
  return state;
}

#ifdef LONG_PRODUCT
State multiply_by_factor(State first, State factor) {
  State state = multiply_roughly(first, factor);
  state.correction = fma(first.correction, factor.fraction,
                         -remainder_of(state.fraction, first.fraction, factor.fraction));
  return state;
}

// The correction is NaN beside an infinity, and would lose the sign of a zero.
State corrected(State state) {
  if (is_finite(state.correction) && state.correction != 0) state.fraction += state.correction;
  state.correction = 0;
  return state;
}
#else
#define multiply_by_factor multiply_roughly
#define corrected(state) (state)
#endif

State merge(State first, State second) {
  State state = multiply_by_factor(first, second);
  int excess;
  const Value fraction = fraction_of(state.fraction, excess);
#ifdef LONG_PRODUCT
  state.correction = fma(first.fraction + first.correction, second.correction, state.correction) *
                     uintBitsToFloat(uint(127 - excess) << 23);
#endif
  state.fraction = fraction;
  state.exponent = clamp(state.exponent + excess, -(1 << 28), 1 << 28);
  return state;
}

Value product_of(State state) { return with_exponent(corrected(state).fraction, state.exponent); }
