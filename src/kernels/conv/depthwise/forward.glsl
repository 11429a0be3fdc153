// A depthwise convolution. Each thread loops over the taps of the other axes.

#include "kernels/conv/depthwise/depthwise.glsl"
#include "kernels/fusion/epilogue_hook.glsl"
#include "kernels/glsl/loops.glsl"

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
  Index bias_step;
  ImageTaps image_taps;
  WeightTaps weight_taps;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  Index offsets[6];
  if (!locate_thread(parameters.runs, group_index(), offsets)) return;
  Value sums[RUN][WIDTH];
  FOR(group, WIDTH) {
    const Value bias =
        HAS_BIAS != 0 ? LOAD(TYPE, parameters.bias, offsets[EXTRA] + group * parameters.bias_step)
                      : Value(0);
    FOR(index, RUN) sums[index][group] = bias;
  }

  for (Index other = 0; other < parameters.other_taps; ++other) {
    uvec4 line[LINE];
    load_line(line, parameters.runs, parameters.image,
              Place(offsets[IMAGE], offsets[GUARD]) + locate(parameters.image_taps, other),
              offsets[ROW]);
    const Index start = offsets[WEIGHT] + locate(parameters.weight_taps, other).x;
    FOR(tap, TAPS) {
      const uvec4 weights =
          LOAD_VECTOR(TYPE, WIDTH, parameters.weight, start + tap * parameters.weight_step);
      FOR(index, RUN)
        FOR(group, WIDTH) {
          sums[index][group] =
              multiply_add(COMPONENT(TYPE, weights, group),
                           COMPONENT(TYPE, line[index * STRIDE + tap], group), sums[index][group]);
        }
    }
  }

  // No load can pass a store, so all are finished first. Those beyond the last row repeat it.
  const Index last = parameters.runs.output_rows - 1 - offsets[ROW];
  uvec4 results[RUN];
  FOR(index, RUN) {
    uvec4 words = uvec4(0);
    FOR(group, WIDTH) SET_COMPONENT(TYPE, words, group, sums[index][group]);
    results[index] =
        apply_epilogue(words, offsets[OUTPUT] + min(index, last) * parameters.runs.output_step);
  }
  FOR(index, RUN) {
    if (index > last) break;
    STORE_VECTOR(TYPE, WIDTH, parameters.result,
                 offsets[OUTPUT] + index * parameters.runs.output_step, results[index]);
  }
}

#define EPILOGUE_WIDTH WIDTH
#include "kernels/fusion/epilogue.glsl"
