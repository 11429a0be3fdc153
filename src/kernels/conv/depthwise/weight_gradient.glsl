// Partial sums, of the dtype PARTIAL, of a depthwise weight's gradient. Each thread has one tap of
// the other axes at one place, and loops over a share of the runs of the whole batch.

#include "kernels/conv/depthwise/depthwise.glsl"

struct Parameters {
  uint64_t gradient;
  uint64_t image;
  uint64_t partials;
  Runs runs;
  Index run_count;
  Index runs_per_thread;
  Index gradient_item_stride;
  Index image_item_stride;
  Index partial_step;
  Divisor runs_per_item;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  Index offsets[6];
  if (!locate_thread(parameters.runs, group_index(), offsets)) return;
  Value sums[TAPS];
  [[unroll]] for (int tap = 0; tap < TAPS; ++tap)
    sums[tap] = 0;

  const Index end = min(offsets[EXTRA] + parameters.runs_per_thread, parameters.run_count);
  for (Index run = offsets[EXTRA]; run < end; ++run) {
    Index item = run;
    const Index row = peel(item, parameters.runs_per_item) * RUN;
    const Index image_start =
        item * parameters.image_item_stride + row * STRIDE * parameters.runs.image_step;
    uvec4 line[LINE];
    load_line(line, parameters.runs, parameters.image,
              Place(offsets[IMAGE] + image_start, offsets[GUARD]), row);
    const Index start = offsets[OUTPUT] + item * parameters.gradient_item_stride;
    [[unroll]] for (int index = 0; index < RUN; ++index) {
      const Index last_row = parameters.runs.output_rows - 1;
      const Value gradient = LOAD(TYPE, parameters.gradient,
                                  start + min(row + index, last_row) * parameters.runs.output_step);
      [[unroll]] for (int tap = 0; tap < TAPS; ++tap) {
        const Value sum =
            multiply_add(gradient, COMPONENT(TYPE, line[index * STRIDE + tap], 0), sums[tap]);
        if (row + index <= last_row) sums[tap] = sum;
      }
    }
  }
  [[unroll]] for (int tap = 0; tap < TAPS; ++tap) {
    STORE(PARTIAL, parameters.partials, offsets[WEIGHT] + tap * parameters.partial_step, sums[tap]);
  }
}
