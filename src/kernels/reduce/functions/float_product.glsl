// The product of floats, which carries its rounding errors along.

#include "kernels/glsl/long_product.glsl"

#define STATE(FIELD) FIELD(Value, product) FIELD(Value, correction)
DECLARE_STATE

State identity() { return State(1, 0); }

State merge(State first, State second) {
  const vec2 parts = long_product(vec2(first.product, first.correction),
                                  vec2(second.product, second.correction));
  return State(parts.x, parts.y);
}

State summarise(const int column) {
  vec2 parts = vec2(FIRST_ITEM(0), 0);
  FOR_EACH_ITEM if (slot + lane > 0) parts = long_product(parts, ITEM(0));
  return State(parts.x, parts.y);
}

void finish(State state) { SET_RESULT(1, rounded_product(vec2(state.product, state.correction))); }
