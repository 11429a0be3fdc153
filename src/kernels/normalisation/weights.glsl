// Weight normalisation, FORWARD and BACKWARD: scales each slice so that its norm is its weight.

#include "kernels/glsl/maths.glsl"

#define STATE(FIELD) FIELD(Value, product)
DECLARE_SUMS

#ifdef FORWARD
#define PARTNER 0
#define WEIGHT 2
#define NORM 3
#else
#define PARTNER 1
#define WEIGHT 3
#define NORM 4
#define WEIGHT_GRADIENT 5
#endif

// The slice's dot product with itself, or with its gradient.
State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state.product += ITEM(0) * ITEM(PARTNER);
  return state;
}

#ifdef FORWARD
#define Summary Value

Summary finish(State state) {
  const Value norm = precise_sqrt(state.product);
  SET_RESULT(NORM, norm);
  return precise_divide(GIVEN(WEIGHT), norm);
}

Value rewrite(Summary factor, Value items[INPUTS]) { return items[0] * factor; }
#else
struct Summary {
  Value factor;
  Value projection;
};

Summary finish(State state) {
  const Value norm = GIVEN(NORM);
  const Value weight_gradient = precise_divide(state.product, norm);
  SET_RESULT(WEIGHT_GRADIENT, weight_gradient);
  return Summary(precise_divide(GIVEN(WEIGHT), norm), precise_divide(weight_gradient, norm));
}

Value rewrite(Summary summary, Value items[INPUTS]) {
  return (items[PARTNER] - items[0] * summary.projection) * summary.factor;
}
#endif
