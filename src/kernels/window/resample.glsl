// The rule of resampling with TAPS taps on each axis: 1 is nearest, 2 is linear and 4 is cubic.
// Coordinates are computed in the dtype PLACE. See window.glsl.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

#define Place VALUE_TYPE(PLACE)

struct Rule {
  Place scale[AXES];  // Inputs for each output.
  Place inverse_scale[AXES];
  Place centre;  // Of a pixel: 0 or 0.5.
  // Where not negative, an output's source is its coordinate shifted right by this.
  int shift[AXES];
};
#include "kernels/window/operands.glsl"
#include "kernels/window/cubic.glsl"

#define INTERPOLATES

// The taps of one output. `first` is the input at or just before it, which never falls as the
// output rises, and `detail` is how far past that input it lies.
Taps locate_output(const int axis, Index coordinate) {
  if (rule.shift[axis] >= 0) return Taps(coordinate, coordinate >> rule.shift[axis], TAPS, Real(0));
  Place place = rule.scale[axis] * (Place(coordinate) + rule.centre);
  if (TAPS > 1) place -= rule.centre;
  if (TAPS == 2) place = max(place, 0);
  const Index first = min(Index(floor(min(place, Place(input_size(axis))))), input_size(axis) - 1);
  return Taps(coordinate, first, TAPS, Real(clamp(place - Place(first), 0, 1)));
}

Tap forward_tap(const int axis, Taps taps, Index number) {
  if (TAPS == 1) return Tap(taps.first, Real(1));
  const Index step = number - (TAPS / 2 - 1);
  const Real span = abs(taps.detail - Real(step));
  const Index source = taps.first + (rule.shift[axis] < 0 ? step : Index(0));
  return Tap(clamp(source, 0, input_size(axis) - 1),
             TAPS == 2 ? (step == 0 ? 1 - taps.detail : taps.detail) : cubic_weight(span, -0.75));
}

#if BACKWARD
// The first output whose `first` is at least `source`. The estimate is corrected with the forward
// pass's own arithmetic, so that the two passes agree however it rounds.
Index first_output_from(const int axis, Index source) {
  const Index end = output_size(axis);
  if (source >= input_size(axis)) return end;
  if (rule.shift[axis] >= 0) return max(source, 0) << rule.shift[axis];
  const Place estimate =
      (Place(source) + (TAPS > 1 ? rule.centre : 0)) * rule.inverse_scale[axis] - rule.centre;
  Index found = min(Index(clamp(ceil(estimate), 0, Place(end))), end);
  while (found > 0 && locate_output(axis, found - 1).first >= source) --found;
  while (found < end && locate_output(axis, found).first < source) ++found;
  return found;
}

Taps taps_of(const int axis, Index coordinate) {
  return taps_between(coordinate, first_output_from(axis, coordinate - TAPS / 2),
                      first_output_from(axis, coordinate + max(TAPS / 2, 1)));
}

Tap tap_at(const int axis, Taps taps, Index number) {
  const Index source = taps.first + number;
  if (TAPS == 1) return Tap(source, Real(1));
  const Taps forward = locate_output(axis, source);
  Real weight = 0;
  bool reads = false;
  [[unroll]] for (int each = 0; each < TAPS; ++each) {
    const Tap tap = forward_tap(axis, forward, each);
    weight += tap.source == taps.coordinate ? tap.weight : 0;
    reads = reads || tap.source == taps.coordinate;
  }
  return reads ? Tap(source, weight) : kGap;
}
#if TAPS > 1
#define HAS_GAPS
#endif
#else
#define FIXED_TAPS TAPS
#define taps_of locate_output
#define tap_at forward_tap
#endif

#include "kernels/window/window.glsl"
