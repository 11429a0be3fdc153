// The rule of antialiased resampling: a linear (TAPS is 2), cubic (4) or Lanczos (6) filter, which
// widens as the picture shrinks and is normalised over the part that lies inside. See window.glsl.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

struct Rule {
  VALUE_TYPE(PLACE) scale[AXES];  // Inputs for each output.
  VALUE_TYPE(PLACE) inverse_scale[AXES];
};
#include "kernels/window/operands.glsl"
#include "kernels/window/cubic.glsl"

#define INTERPOLATES

#if TAPS == 6
#include "kernels/glsl/maths.glsl"
#define Float Real
#if IS_SAME(ELEMENT, f64)
#define FLOAT_BITS 64
#else
#define FLOAT_BITS 32
#endif
#include "kernels/glsl/maths_trigonometric.glsl"

Real sinc(Real x) { return x == 0 ? Real(1) : precise_sin(FLOAT_PI * x) / (FLOAT_PI * x); }
#endif

Real centre_of(const int axis, Index coordinate) {
  return rule.scale[axis] * (Real(coordinate) + 0.5);
}

Real support_of(const int axis) { return TAPS / 2 * max(rule.scale[axis], 1); }

Real filter_weight(const int axis, Index coordinate, Index source) {
  const Real narrowing = rule.scale[axis] > 1 ? rule.inverse_scale[axis] : 1;
  const Real span = abs((Real(source) - centre_of(axis, coordinate) + 0.5) * narrowing);
  if (span >= TAPS / 2) return 0;
#if TAPS == 6
  return sinc(span) * sinc(span / 3);
#else
  return TAPS == 2 ? 1 - span : cubic_weight(span, -0.5);
#endif
}

Taps taps_within(Index coordinate, Real low, Real high, Index size) {
  return taps_between(coordinate, Index(clamp(low, 0, Real(size))),
                      min(Index(clamp(high, 0, Real(size))), size));
}

// `detail` is the factor that normalises the weights.
Taps locate_output(const int axis, Index coordinate) {
  const Real centre = centre_of(axis, coordinate);
  Taps taps = taps_within(coordinate, centre - support_of(axis) + 0.5,
                          centre + support_of(axis) + 0.5, input_size(axis));
  Real total = 0;
  for (Index number = 0; number < taps.count; ++number) {
    total += filter_weight(axis, coordinate, taps.first + number);
  }
  taps.detail = total != 0 ? 1 / total : 0;
  return taps;
}

#if BACKWARD
#define HAS_GAPS

// One output too many on each side allows for rounding.
Taps taps_of(const int axis, Index coordinate) {
  const Real centre = (Real(coordinate) + 0.5) * rule.inverse_scale[axis];
  const Real reach = support_of(axis) * rule.inverse_scale[axis];
  return taps_within(coordinate, centre - reach - 0.5, centre + reach + 1.5, output_size(axis));
}

Tap tap_at(const int axis, Taps taps, Index number) {
  const Index source = taps.first + number;
  const Real weight = filter_weight(axis, source, taps.coordinate);
  return weight != 0 ? Tap(source, weight * locate_output(axis, source).detail) : kGap;
}
#else
#define taps_of locate_output

Tap tap_at(const int axis, Taps taps, Index number) {
  const Index source = taps.first + number;
  return Tap(source, filter_weight(axis, taps.coordinate, source) * taps.detail);
}
#endif

#include "kernels/window/window.glsl"
