// Normalises slices that each have one weight and one bias.
//
// TRAINING measures each slice's moments, and moves the running ones towards them. INFERENCE is
// given the moments. POOL only joins the moments of equally long slices.

#include "kernels/reduce/functions/moments.glsl"

#define EPSILON SCALAR(0)

#ifdef POOL
#define VARIANCES 1
#define MEAN 2
#define VARIANCE 3
#define SAVED_MEAN 4
#define SAVED_SCALE 5

State summarise(const int column) {
  State state = moments_of(column);
  FOR_EACH_ITEM state.squares += ITEM(VARIANCES);
  return state;
}

void finish(State state) {
  const Value variance = precise_divide(state.squares, LENGTH);
  SET_RESULT(MEAN, state.mean);
  SET_RESULT(VARIANCE, variance);
  SET_RESULT(SAVED_MEAN, state.mean);
  SET_RESULT(SAVED_SCALE, precise_rsqrt(variance + EPSILON));
}
#else
#define WEIGHT 2
#define BIAS 3
#define MEAN 4
#define VARIANCE 5

struct Summary {
  Value mean;
  Value factor;
  Value bias;
};

Summary summary_of(Value mean, Value scale) {
  return Summary(mean, scale * GIVEN_OR(WEIGHT, 1), GIVEN_OR(BIAS, 0));
}

// Folding the mean into the bias would cancel where it is large.
Value rewrite(Summary summary, Value items[INPUTS]) {
  const Value centred = items[0] - summary.mean;
  return fma(centred, summary.factor, summary.bias);
}
#endif

#ifdef INFERENCE
Summary finish() {
  return summary_of(GIVEN_OR(MEAN, 0), precise_rsqrt(GIVEN_OR(VARIANCE, 1) + EPSILON));
}
#endif

#ifdef TRAINING
#define SAVED_MEAN 6
#define SAVED_SCALE 7
#define MOMENTUM SCALAR(1)
#define summarise moments_of

Summary finish(State state) {
  const Value spread = precise_divide(state.squares, LENGTH) + EPSILON;
  const Value scale = spread == 0 ? Value(0) : precise_rsqrt(spread);
  const Value unbiased = precise_divide(state.squares, LENGTH - 1);
  SET_RESULT(MEAN, MOMENTUM * state.mean + (1 - MOMENTUM) * GIVEN(MEAN));
  SET_RESULT(VARIANCE, MOMENTUM * unbiased + (1 - MOMENTUM) * GIVEN(VARIANCE));
  SET_RESULT(SAVED_MEAN, state.mean);
  SET_RESULT(SAVED_SCALE, scale);
  return summary_of(state.mean, scale);
}
#endif
