// The gradients of layers.glsl; without a mean, those of RMS. INPUT_GRADIENT takes the same slices.
// AFFINE_GRADIENTS takes slices across them, so that the statistics vary from element to element.

#include "kernels/glsl/maths.glsl"

#define GRADIENT 1

#define STATE(FIELD) FIELD(Value, total) FIELD(Value, moment)
DECLARE_SUMS

#ifdef INPUT_GRADIENT
#define WEIGHT 2
#define CENTRE 4
#define SCALE 5

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM {
    const Value centred = ITEM(0) - centres[column];
    const Value gradient = HAS_INPUT(WEIGHT) ? ITEM(GRADIENT) * ITEM(WEIGHT) : ITEM(GRADIENT);
    state.total += gradient;
    state.moment += gradient * centred;
  }
  return state;
}

struct Summary {
  Value mean;
  Value scale;
  Value input_factor;
  Value offset;
};

Summary finish(State state) {
  const Value scale = GIVEN(SCALE);
  return Summary(GIVEN_OR(CENTRE, 0), scale, precise_divide(state.moment, LENGTH) * scale * scale,
                 IS_GIVEN(CENTRE) ? precise_divide(state.total, LENGTH) : Value(0));
}

Value rewrite(Summary summary, Value items[INPUTS]) {
  const Value centred = items[0] - summary.mean;
  const Value gradient = HAS_INPUT(WEIGHT) ? items[GRADIENT] * items[WEIGHT] : items[GRADIENT];
  return (gradient - summary.offset - centred * summary.input_factor) * summary.scale;
}
#else
#define MEAN 2
#define SCALE 3
#define WEIGHT_GRADIENT 4
#define BIAS_GRADIENT 5

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM {
    const Value centred = HAS_INPUT(MEAN) ? ITEM(0) - ITEM(MEAN) : ITEM(0);
    state.total += ITEM(GRADIENT);
    state.moment += ITEM(GRADIENT) * centred * ITEM(SCALE);
  }
  return state;
}

void finish(State state) {
  SET_RESULT(WEIGHT_GRADIENT, state.moment);
  SET_RESULT(BIAS_GRADIENT, state.total);
}
#endif
