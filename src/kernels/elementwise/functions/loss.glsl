// Losses that compare an input with a target element by element, and their gradients. `scale` is
// the constant factor of a gradient, in which a mean's divisor is included.

#include "kernels/elementwise/functions/floating.glsl"

Value map_mse(Value x, Value target) { return (x - target) * (x - target); }
Value map_mse_backward(Value x, Value target, Value gradient, Value scale) {
  return scale * (x - target) * gradient;
}

Value map_smooth_l1(Value x, Value target, Value beta) {
  const Value gap = abs(x - target);
  return gap < beta ? 0.5 * gap * gap / beta : gap - 0.5 * beta;
}
Value map_smooth_l1_backward(Value x, Value target, Value gradient, Value scale, Value beta) {
  const Value gap = x - target;
  return scale * gradient * (gap <= -beta ? -1 : (gap >= beta ? 1 : gap / beta));
}

Value map_huber(Value x, Value target, Value delta) {
  const Value gap = abs(x - target);
  return gap < delta ? 0.5 * gap * gap : delta * (gap - 0.5 * delta);
}
Value map_huber_backward(Value x, Value target, Value gradient, Value scale, Value delta) {
  const Value gap = x - target;
  return scale * gradient * (abs(gap) > delta ? copy_sign(delta, gap) : gap);
}

Value map_binary_cross_entropy(Value x, Value target, Value weight) {
  if (!(x >= 0 && x <= 1 && target >= 0 && target <= 1)) report_fault(FAULT_PROBABILITY, 0, 0);
  // PyTorch bounds the logarithms, so that a sure mistake has a finite loss.
  const Value loss =
      (target - 1) * max(precise_log1p(-x), -100) - target * max(precise_log(x), -100);
  return loss * weight;
}
Value map_binary_cross_entropy_backward(Value x, Value target, Value weight, Value gradient,
                                        Value scale) {
  return gradient * (x - target) / max((1 - x) * x, Value(1e-12)) * weight * scale;
}

// The share of a CTC loss's alignments that pass through one state in one frame.
Value map_ctc_share(Value log_probability, Value before, Value after, Value loss) {
  const Value paths = before + after;
  return is_inf(paths) ? 0 : precise_exp(paths + loss - log_probability);
}
Value map_ctc_backward(Value log_probability, Value share, Value loss, Value gradient,
                       Value is_counted) {
  if (is_counted == 0) return 0;
  if (!is_finite(loss - log_probability)) return FLOAT_NAN;
  return (precise_exp(log_probability) - share) * gradient;
}

#if OUTPUTS == 2
// GradScaler's next scale, and its next count of steps without an overflow.
void map_update_loss_scale(Value scale, Value successes, Value overflowed, Value growth,
                           Value backoff, Value interval, out Value results[OUTPUTS]) {
  const bool is_due = successes + 1 == interval;
  results[0] = is_due && is_finite(scale * growth) ? scale * growth : scale;
  if (overflowed != 0) results[0] = scale * backoff;
  results[1] = overflowed != 0 || is_due ? 0 : successes + 1;
}
#endif
