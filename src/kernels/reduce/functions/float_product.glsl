// The PRODUCT or LONG_PRODUCT of floating values.

#include "kernels/glsl/maths.glsl"

#ifdef LONG_PRODUCT
#define STATE(FIELD) FIELD(Value, fraction) FIELD(Value, correction) FIELD(int, exponent)
#else
#define STATE(FIELD) FIELD(Value, fraction) FIELD(int, exponent)
#endif
DECLARE_STATE
#include "kernels/glsl/product.glsl"

State summarise(const int column) {
  State state = factor_of(FIRST_ITEM(0));
  FOR_EACH_ITEM if (slot + component > 0) state = multiply_by_factor(state, factor_of(ITEM(0)));
  return state;
}

void finish(State state) { SET_RESULT(1, product_of(state)); }
