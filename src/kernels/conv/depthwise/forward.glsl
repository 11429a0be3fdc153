// A depthwise convolution. Each thread loops over the taps of the other axes.

#include "kernels/conv/depthwise/depthwise.glsl"

DECLARE_AXIS(ImageTaps, IMAGE_TAP_RANK, 1)
DECLARE_AXIS(WeightTaps, WEIGHT_TAP_RANK, 0)

struct Parameters {
  uint64_t result;
  uint64_t image;
  uint64_t weight;
  uint64_t bias;
  Runs runs;
  Index other_taps;
  Index weight_step;
  ImageTaps image_taps;
  WeightTaps weight_taps;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  Index offsets[6];
  if (!locate_thread(parameters.runs, group_index(), offsets)) return;
#if HAS_BIAS
  const Value bias = LOAD(TYPE, parameters.bias, offsets[EXTRA]);
#else
  const Value bias = 0;
#endif
  Value sums[RUN];
  [[unroll]] for (int index = 0; index < RUN; ++index)
    sums[index] = bias;

  for (Index other = 0; other < parameters.other_taps; ++other) {
    Value line[LINE];
    load_line(line, parameters.runs, parameters.image,
              Place(offsets[IMAGE], offsets[GUARD]) + locate(parameters.image_taps, other),
              offsets[ROW]);
    const Index start = offsets[WEIGHT] + locate(parameters.weight_taps, other).x;
    [[unroll]] for (int tap = 0; tap < TAPS; ++tap) {
      const Value weight = LOAD(TYPE, parameters.weight, start + tap * parameters.weight_step);
      [[unroll]] for (int index = 0; index < RUN; ++index) {
        sums[index] = multiply_add(weight, line[index * STRIDE + tap], sums[index]);
      }
    }
  }
  [[unroll]] for (int index = 0; index < RUN; ++index) {
    if (offsets[ROW] + index < parameters.runs.output_rows) {
      STORE(TYPE, parameters.result, offsets[OUTPUT] + index * parameters.runs.output_step,
            sums[index]);
    }
  }
}
