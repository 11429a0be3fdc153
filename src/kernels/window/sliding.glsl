// The rule of max and average pooling: windows of one size, a stride apart. See window.glsl.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

struct Rule {
  Index reach[AXES];  // From a window's first tap to just past its last.
  Index padding[AXES];
#if BACKWARD
  Divisor stride[AXES];
#else
  Index stride[AXES];
  Divisor dilation[AXES];
#endif
  Index fixed_divisor;  // Zero for none.
  int counts_padding;
};
#include "kernels/window/operands.glsl"

Index window_start(const int axis, Index window) {
#if BACKWARD
  return window * rule.stride[axis].value - rule.padding[axis];
#else
  return window * rule.stride[axis] - rule.padding[axis];
#endif
}

// This axis's factor in the divisor of a window's average.
Index share_of(const int axis, Index window) {
  if (rule.fixed_divisor != 0) return Index(1);
  const Index margin = rule.counts_padding != 0 ? rule.padding[axis] : Index(0);
  const Index start = window_start(axis, window);
  return max(min(start + rule.reach[axis], input_size(axis) + margin) - max(start, -margin), 1);
}

#if BACKWARD
Taps taps_of(const int axis, Index coordinate) {
  const Index padded = coordinate + rule.padding[axis];
  const Divisor stride = rule.stride[axis];
  const Index first = quotient(max(padded - rule.reach[axis] + stride.value, 0), stride);
  return taps_between(coordinate, first, min(quotient(padded, stride) + 1, output_size(axis)));
}

Tap tap_at(const int axis, Taps taps, Index number) {
  const Index window = taps.first + number;
  return Tap(window, Real(1) / Real(share_of(axis, window)));
}
#else
Index steps_to_cover(const int axis, Index span) {
  return quotient(max(span, 0) + rule.dilation[axis].value - 1, rule.dilation[axis]);
}

Taps taps_of(const int axis, Index coordinate) {
  const Index start = window_start(axis, coordinate);
  const Index first = start + steps_to_cover(axis, -start) * rule.dilation[axis].value;
  const Index end = min(start + rule.reach[axis], input_size(axis));
  return Taps(coordinate, first, steps_to_cover(axis, end - first), Real(0));
}

Tap tap_at(const int axis, Taps taps, Index number) {
  return Tap(taps.first + number * rule.dilation[axis].value, Real(1));
}
#endif

#if COMBINE == SUM
#define DIVIDES
Index divisor_of(Taps taps[AXES]) {
  Index divisor = rule.fixed_divisor != 0 ? rule.fixed_divisor : Index(1);
#if !BACKWARD
  [[unroll]] for (int axis = 0; axis < AXES; ++axis)
    divisor *= share_of(axis, taps[axis].coordinate);
#endif
  return divisor;
}
#endif

#include "kernels/window/window.glsl"
