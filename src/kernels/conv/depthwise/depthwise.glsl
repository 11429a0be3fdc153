// What the depthwise kernels share.
//
// A thread takes a run of RUN outputs along one axis, which has TAPS taps and the stride STRIDE. It
// loads the line of the image that they read once. TYPE is the dtype of all tensors. An element is
// a vector of WIDTH neighbouring groups.

#include "kernels/gemm/axis.glsl"
#include "kernels/glsl/types.glsl"

#define Value VALUE_TYPE(TYPE)
#define LINE ((RUN - 1) * STRIDE + TAPS)

// The operands of the threads' indexer.
#define OUTPUT 0
#define IMAGE 1
#define GUARD 2
#define WEIGHT 3
#define EXTRA 4
#define ROW 5
DECLARE_INDEXER(Threads, RANK, 6)

struct Runs {
  Index thread_count;
  Index output_rows;
  Index image_rows;
  Index first_image_row;
  Index output_step;
  Index image_step;
  Guard guard;
  Threads threads;
};

bool locate_thread(Runs runs, uint group, out Index offsets[6]) {
  const Index thread = Index(group) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  locate(runs.threads, thread, offsets);
  return thread < runs.thread_count;
}

// The line for the run that begins at the output's `row`, with zeros for padding.
void load_line(out uvec4 line[LINE], Runs runs, uint64_t image, Place place, Index row) {
  const Index rows = is_inside(runs.guard, place.y + runs.guard.start) ? runs.image_rows : 0;
  const Index first = row * STRIDE + runs.first_image_row;
  [[unroll]] for (int index = 0; index < LINE; ++index) {
    line[index] = uvec4(0);
    if (first + index >= 0 && first + index < rows) {
      line[index] =
          LOAD_VECTOR(TYPE, WIDTH, image, place.x + runs.guard.offset + index * runs.image_step);
    }
  }
}
