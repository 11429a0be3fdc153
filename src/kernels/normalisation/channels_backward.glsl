// Gradients for slices that each have one weight and one bias.
//
// TRAINING gives all three gradients. INFERENCE gives the weight's and the bias's, and is given a
// variance in place of the scale. SHARED gives the input's where several slices, as many as the
// scalar says, share their statistics. It is given their two gradients, weighted and summed.

#include "kernels/glsl/maths.glsl"

#define GRADIENT 1
#define CENTRE 3
#define SCALE 4
#define WEIGHT 5
#define WEIGHT_GRADIENT 6
#define BIAS_GRADIENT 7

struct Summary {
  Value mean;
  Value gradient_factor;
  Value input_factor;
  Value offset;
};

Value rewrite(Summary summary, Value items[INPUTS]) {
  const Value centred = items[0] - summary.mean;
  return fma(items[GRADIENT], summary.gradient_factor,
             fma(centred, summary.input_factor, summary.offset));
}

#ifdef SHARED
Summary finish() {
  const Value scale = GIVEN(SCALE);
  const Value share = precise_divide(-scale, LENGTH * SCALAR(0));
  return Summary(GIVEN(CENTRE), scale * GIVEN_OR(WEIGHT, 1), share * scale * GIVEN(WEIGHT_GRADIENT),
                 share * GIVEN(BIAS_GRADIENT));
}
#else
#define STATE(FIELD) FIELD(Value, total) FIELD(Value, moment)
DECLARE_SUMS

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM {
    const Value centred = ITEM(0) - centres[column];
    state.total += ITEM(GRADIENT);
    state.moment = fma(ITEM(GRADIENT), centred, state.moment);
  }
  return state;
}

Summary finish(State state) {
#ifdef INFERENCE
  const Value scale = precise_rsqrt(GIVEN(SCALE) + SCALAR(0));
#else
  const Value scale = GIVEN(SCALE);
#endif
  const Value weight_gradient = state.moment * scale;
  SET_RESULT(WEIGHT_GRADIENT, weight_gradient);
  SET_RESULT(BIAS_GRADIENT, state.total);
  const Value factor = scale * GIVEN_OR(WEIGHT, 1);
  const Value share = precise_divide(-factor, LENGTH);
  return Summary(GIVEN(CENTRE), factor, share * scale * weight_gradient, share * state.total);
}
#endif
