// The rule of adaptive pooling: a coordinate reads those whose share of the axis overlaps its own.
// That holds both ways, so the two passes differ only in their weights. See window.glsl.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

struct Rule {
  Divisor source_sizes[AXES];
};
#include "kernels/window/operands.glsl"

Taps overlapping(Index coordinate, Divisor own_size, Index other_size) {
  const Index scaled = coordinate * other_size;
  return taps_between(coordinate, quotient(scaled, own_size),
                      quotient(scaled + other_size + own_size.value - 1, own_size));
}

Taps taps_of(const int axis, Index coordinate) {
  return overlapping(coordinate, parameters.target_sizes[axis], source_size(axis));
}

Tap tap_at(const int axis, Taps taps, Index number) {
  const Index source = taps.first + number;
  if (BACKWARD == 0) return Tap(source, Real(1));
  const Taps window = overlapping(source, rule.source_sizes[axis], target_size(axis));
  return Tap(source, Real(1) / Real(window.count));
}

#if COMBINE == SUM && !BACKWARD
#define DIVIDES
Index divisor_of(Taps taps[AXES]) {
  Index divisor = 1;
  [[unroll]] for (int axis = 0; axis < AXES; ++axis)
    divisor *= taps[axis].count;
  return divisor;
}
#endif

#include "kernels/window/window.glsl"
