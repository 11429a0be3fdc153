// The rule of padding: beyond an edge the input is mirrored with REFLECTS, and otherwise its edge
// repeats. Negative padding crops. See window.glsl.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

struct Rule {
  Index before[AXES];
};
#include "kernels/window/operands.glsl"

#if !BACKWARD
#define FIXED_TAPS 1

Taps taps_of(const int axis, Index coordinate) {
  const Index last = input_size(axis) - 1;
  Index source = coordinate - rule.before[axis];
  if (REFLECTS == 1) source = last - abs(last - abs(source));
  source = clamp(source, 0, last);
  return taps_between(coordinate, source, source + 1);
}
#elif REFLECTS
#define HAS_GAPS

// Image 0 is in the first mirror, 1 is the input itself, and 2 is in the second mirror.
Index image_of(const int axis, Index coordinate, Index image) {
  if (image == 1) return rule.before[axis] + coordinate;
  return rule.before[axis] + image * (input_size(axis) - 1) - coordinate;
}

bool is_in_output(const int axis, Index place) { return place >= 0 && place < output_size(axis); }

Taps taps_of(const int axis, Index coordinate) {
  const bool is_in_first = coordinate > 0 && is_in_output(axis, image_of(axis, coordinate, 0));
  const bool is_in_second =
      coordinate < input_size(axis) - 1 && is_in_output(axis, image_of(axis, coordinate, 2));
  return taps_between(coordinate, is_in_first ? 0 : 1, is_in_second ? 3 : 2);
}
#else
Taps taps_of(const int axis, Index coordinate) {
  const Index own = coordinate + rule.before[axis];
  const Index first = coordinate == 0 ? Index(0) : own;
  const Index end = coordinate == input_size(axis) - 1 ? output_size(axis) : own + 1;
  return taps_between(coordinate, max(first, 0), min(end, output_size(axis)));
}
#endif

Tap tap_at(const int axis, Taps taps, Index number) {
#ifdef HAS_GAPS
  const Index source = image_of(axis, taps.coordinate, taps.first + number);
  return is_in_output(axis, source) ? Tap(source, Real(1)) : kGap;
#else
  return Tap(taps.first + number, Real(1));
#endif
}

#include "kernels/window/window.glsl"
