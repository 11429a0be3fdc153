// Rounding to a grid of integers and back, for quantisation-aware training. The grid has the step
// `scale` and runs from `least` to `most`, and `origin` is the integer that stands for zero.

#include "kernels/elementwise/functions/floating.glsl"

// PyTorch inverts the scale in float32, whatever the dtype.
Value in_steps(Value x, Value scale) { return x * Value(precise_divide(1.0, float(scale))); }
Value restored(Value level, Value scale, Value origin, Value least, Value most) {
  return ((is_nan(level) ? least : clamp(level, least, most)) - origin) * scale;
}

#if OUTPUTS == 2
// Gives the rounded value, and whether it lay inside the grid.
void map_fake_quantise(Value x, Value scale, Value origin, Value least, Value most, Value is_on,
                       Value is_origin_whole, out Value results[OUTPUTS]) {
  const Value steps = in_steps(x, scale);
  const Value level = is_origin_whole != 0 ? origin + roundEven(steps) : roundEven(origin + steps);
  results[0] = is_on != 0 ? restored(level, scale, origin, least, most) : x;
  results[1] = Value(is_on == 0 || (level >= least && level <= most));
}

// Gives the scale and the origin of the grid that covers `low`, `high` and zero.
void map_choose_grid(Value low, Value high, Value least, Value most, Value is_symmetric,
                     out Value results[OUTPUTS]) {
  const Value kFinestScale = 6.1e-5;
  low = min(low, 0);
  high = max(high, 0);
  const bool is_centred = is_symmetric != 0 && low < 0 && high > 0;
  const Value half_span = floor((most - least) / 2);
  Value scale = is_centred
                    ? max(precise_divide(-low, half_span + 1), precise_divide(high, half_span))
                    : precise_divide(high - low, most - least);
  if (is_centred) scale *= precise_divide(2 * half_span + 1, most - least);
  const bool is_flat = scale < 1.0 / 3.4e38;
  results[0] = is_flat ? 0.1 : max(scale, kFinestScale);
  const Value origin = is_flat ? least : least - precise_divide(low, scale);
  results[1] = roundEven(is_centred ? (least + most) / 2 : clamp(origin, least, most));
}
#elif OUTPUTS == 3
// Gives the gradients of the value, the scale and the origin, as if rounding had a slope of one.
void map_fake_quantise_backward(Value x, Value gradient, Value scale, Value origin, Value least,
                                Value most, Value factor, out Value results[OUTPUTS]) {
  const Value level = roundEven(origin + in_steps(x, scale));
  const bool is_inside = level >= least && level <= most;
  const Value slope = is_inside ? in_steps(restored(level, scale, origin, least, most) - x, scale)
                                : restored(level, 1, origin, least, most);
  results[0] = gradient * Value(is_inside);
  results[1] = gradient * slope * factor;
  results[2] = is_inside ? 0 : -gradient * scale * factor;
}
#else
// The first observation replaces the infinity that an observer starts from.
Value map_observe(Value running, Value seen, Value rate, Value is_on) {
  if (is_on == 0) return running;
  return is_inf(running) ? seen : running + rate * (seen - running);
}
#endif
