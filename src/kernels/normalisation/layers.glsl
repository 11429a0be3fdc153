// Normalises slices whose weight and bias vary from element to element: about their mean with
// CENTRED, or about zero with RMS.

#include "kernels/glsl/maths.glsl"

#define WEIGHT 1
#define BIAS 2
#define SAVED_MEAN 4
#define SAVED_SCALE 5

#ifdef CENTRED
#include "kernels/reduce/functions/moments.glsl"
#define summarise moments_of
#define MEAN_OF(state) state.mean
#else
#define STATE(FIELD) FIELD(Value, squares)
DECLARE_SUMS
#define MEAN_OF(state) Value(0)

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state.squares += ITEM(0) * ITEM(0);
  return state;
}
#endif

struct Summary {
  Value mean;
  Value scale;
};

Summary finish(State state) {
  const Value scale = precise_rsqrt(precise_divide(state.squares, LENGTH) + SCALAR(0));
  SET_RESULT(SAVED_MEAN, MEAN_OF(state));
  SET_RESULT(SAVED_SCALE, scale);
  return Summary(MEAN_OF(state), scale);
}

Value rewrite(Summary summary, Value items[INPUTS]) {
  const Value centred = items[0] - summary.mean;
  Value result = centred * summary.scale;
  if (HAS_INPUT(WEIGHT)) result *= items[WEIGHT];
  return HAS_INPUT(BIAS) ? result + items[BIAS] : result;
}
