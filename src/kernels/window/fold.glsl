// The rule that adds sliding windows back into the picture that they were cut from. The source has
// two dimensions for each axis, the window and the tap in it, so a Tap's `source` is an offset.
// See window.glsl.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

struct Rule {
  Index reach[AXES];  // From a window's first tap to just past its last.
  Index padding[AXES];
  Divisor stride[AXES];
  Divisor dilation[AXES];
  Index windows[AXES];
  Index window_strides[AXES];
  Index tap_strides[AXES];
};
#include "kernels/window/operands.glsl"

#define HAS_GAPS

Taps taps_of(const int axis, Index coordinate) {
  const Index padded = coordinate + rule.padding[axis];
  const Divisor stride = rule.stride[axis];
  const Index first = quotient(max(padded - rule.reach[axis] + stride.value, 0), stride);
  return taps_between(coordinate, first, min(quotient(padded, stride) + 1, rule.windows[axis]));
}

Tap tap_at(const int axis, Taps taps, Index number) {
  const Index window = taps.first + number;
  Index tap = taps.coordinate + rule.padding[axis] - window * rule.stride[axis].value;
  if (peel(tap, rule.dilation[axis]) != 0) return kGap;
  return Tap(window * rule.window_strides[axis] + tap * rule.tap_strides[axis], Real(1));
}

#include "kernels/window/window.glsl"
