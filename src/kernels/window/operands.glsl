// The parameters of a window kernel, which has declared its own `struct Rule`, and what its rule
// speaks of. window.glsl describes the whole.

#include "kernels/glsl/maths.glsl"

#define COPY 0
#define SUM 1
#define MAXIMUM 2
#define ROUTE 3

#define TARGET 0
#define SOURCE 1
#define INDICES 2

struct Parameters {
  Index teams;
  // Groups of channels are counted inside the positions or outside them. The other count is 1.
  Divisor inner_groups;
  Divisor outer_groups;
  Divisor target_sizes[AXES];
  Index source_sizes[AXES];
  Index batch_strides[3];
  Index channel_strides[3];
  Index strides[AXES][3];
  uint64_t addresses[3];
  Rule rule;
};
#include "gpu/compiler/parameters.glsl"

#define rule parameters.rule

#if IS_SAME(ELEMENT, f64)
#define Real double
#else
#define Real float
#endif

Index target_size(const int axis) { return parameters.target_sizes[axis].value; }
Index source_size(const int axis) { return parameters.source_sizes[axis]; }

// The sizes of the forward operator, in either pass.
Index input_size(const int axis) { return BACKWARD == 1 ? target_size(axis) : source_size(axis); }
Index output_size(const int axis) { return BACKWARD == 1 ? source_size(axis) : target_size(axis); }

// What one coordinate of the target reads along one axis. `first` and `detail` are the rule's own.
struct Taps {
  Index coordinate;
  Index first;
  Index count;
  Real detail;
};

struct Tap {
  Index source;
  Real weight;
};

// A tap that reads nothing, for rules that define HAS_GAPS.
const Tap kGap = Tap(Index(-1), Real(0));

Taps taps_between(Index coordinate, Index first, Index end) {
  return Taps(coordinate, first, end - first, Real(0));
}
