// The tables of resample_by_tables.glsl, as functions of the elementwise engine in float64. A
// filter that is 2 `wide` is linear, 4 is cubic and 6 is Lanczos's. `centre` is that of a pixel: 0
// or 0.5.

#include "kernels/elementwise/functions/floating.glsl"
// After the file that defines `Float`.
#include "kernels/glsl/maths_trigonometric.glsl"

#define Real Value
#include "kernels/window/cubic.glsl"

#if OUTPUTS == 2
Value sinc(Value x) { return x == 0 ? Value(1) : sine_of_half_turns(x, 0) / (FLOAT_PI * x); }

// Each gives a tap's weight and its input. Taps past the edge join the one on the edge.
void map_plain_tap(Value coordinate, Value tap, Value scale, Value size, Value wide, Value centre,
                   out Value results[OUTPUTS]) {
  Value place = fma(scale, coordinate + centre, -centre);
  if (wide == 2) place = max(place, 0);
  const Value before = min(floor(place), size - 1);
  const Value past = clamp(place - before, 0, 1);
  const Value source = max(before + 1 - 0.5 * wide, 0) + tap;
  results[0] = 0;
  for (Value step = 1 - 0.5 * wide; step <= 0.5 * wide; ++step) {
    if (clamp(before + step, 0, size - 1) != source) continue;
    const Value span = abs(step - past);
    results[0] += wide == 2 ? 1 - span : cubic_weight(span, -0.75);
  }
  results[1] = min(source, size - 1);
}

void map_antialiased_tap(Value coordinate, Value tap, Value scale, Value size, Value wide,
                         Value centre, out Value results[OUTPUTS]) {
  const Value middle = scale * (coordinate + centre);
  const Value support = 0.5 * wide * max(scale, 1);
  const Value source = max(trunc(middle - support + 0.5), 0) + tap;
  const Value span = abs((source - middle + 0.5) * precise_divide(Value(1), max(scale, 1)));
  if (source >= min(trunc(middle + support + 0.5), size) || span >= 0.5 * wide) {
    results[0] = 0;
  } else if (wide == 6) {
    results[0] = sinc(span) * sinc(span / 3);
  } else {
    results[0] = wide == 2 ? 1 - span : cubic_weight(span, -0.5);
  }
  results[1] = min(source, size - 1);
}

// OpenCV's two rules for areas, whose weights are float32's. Where neither axis grows, an input
// counts by how much of it the output covers, unless that is a sliver.
void map_covered_tap(Value coordinate, Value tap, Value scale, Value size, Value factor,
                     out Value results[OUTPUTS]) {
  const Value sliver = 1e-3lf;
  Value start = coordinate * scale;
  Value end = start + scale;
  const Value width = min(scale, size - start);
  const Value last = min(floor(end), size - 1);
  const Value source = floor(start) + tap;
  Value covered = source == last ? min(min(end - last, 1), width) : Value(source < last);
  if (source < min(start, last)) covered = source + 1 - start;
  results[0] = covered > sliver ? float(precise_divide(covered, width)) : 0;
  results[1] = min(source, size - 1);
}

// Otherwise an output mixes the two inputs whose border it straddles.
void map_straddled_tap(Value coordinate, Value tap, Value scale, Value size, Value factor,
                       out Value results[OUTPUTS]) {
  const Value before = floor(coordinate * scale);
  const float overlap = float(coordinate + 1 - (before + 1) * factor);
  const float past = before < size - 1 ? fract(max(overlap, 0)) : 0;
  results[0] = tap == 0 ? 1 - past : past;
  results[1] = min(before + tap, size - 1);
}
#endif

Value map_share(Value weight, Value total) {
  return total == 0 ? weight : precise_divide(weight, total);
}

// Rounds to as many places as leave the largest weight within an int16, then counts in 2^-22.
Value map_fixed_point(Value weight, Value largest) {
  const Value finest = 1 << 22;
  Value unit = 1;
  while (unit < finest && 2 * unit * largest + 0.5 < 1 << 15) unit *= 2;
  return trunc(weight * unit + (weight < 0 ? -0.5 : 0.5)) * precise_divide(finest, unit);
}
