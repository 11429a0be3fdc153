// Activations and their gradients. GELU is in gaussian.glsl.

#include "kernels/elementwise/functions/floating.glsl"

Value map_threshold(Value x, Value passed, Value threshold, Value replacement) {
  return x <= threshold ? replacement : passed;
}

#if IS_FLOAT(COMMON)
Value map_sigmoid(Value x) { return logistic(x); }
Value map_sigmoid_backward(Value gradient, Value y) { return gradient * (1 - y) * y; }
Value map_tanh_backward(Value gradient, Value y) { return gradient * (1 - y * y); }

Value map_logit_backward(Value gradient, Value x, Value margin) {
  if (margin < 0 && (x < 0 || x > 1)) return FLOAT_NAN;
  return x < margin || x > 1 - margin ? 0 : precise_divide(gradient, x * (1 - x));
}

Value map_silu(Value x) { return x * logistic(x); }
Value map_silu_backward(Value gradient, Value x) {
  const Value gate = logistic(x);
  return gradient * gate * (1 + x * (1 - gate));
}

// tanh(log(1 + e^x)), from one exponential.
Value mish_gate(Value x) {
  const Value power = sufficient_exp(x);
  const Value excess = power * (power + 2);
  return x > 20 ? 1 : excess * sufficient_reciprocal(excess + 2);
}

Value map_mish(Value x) { return x * mish_gate(x); }
Value map_mish_backward(Value gradient, Value x) {
  const Value gate = mish_gate(x);
  return gradient * (gate + x * logistic(x) * (1 - gate * gate));
}

Value map_softplus(Value x, Value beta, Value threshold) {
  const Value smooth_value =
      precise_log1p(sufficient_exp(x * beta)) * precise_divide(Value(1), beta);
  return x * beta > threshold ? x : smooth_value;
}
Value map_softplus_backward(Value gradient, Value x, Value beta, Value threshold) {
  return x * beta > threshold ? gradient : gradient * logistic(x * beta);
}

Value map_log_sigmoid(Value x) { return min(x, 0) - precise_log1p(sufficient_exp(-abs(x))); }
Value map_log_sigmoid_backward(Value gradient, Value x) { return gradient * logistic(-x); }

Value map_elu(Value x, Value alpha, Value scale, Value input_scale) {
  return x > 0 ? x * scale : precise_expm1(x * input_scale) * (alpha * scale);
}
Value map_elu_backward(Value gradient, Value x, Value alpha, Value scale, Value input_scale,
                       Value is_result) {
  const Value level = alpha * scale;
  const Value slope = is_result != 0 ? x + level : level * sufficient_exp(x * input_scale);
  return gradient * (x <= 0 ? input_scale * slope : scale);
}

Value map_leaky_relu(Value x, Value slope) { return x > 0 ? x : x * slope; }
Value map_leaky_relu_backward(Value x, Value gradient, Value slope) {
  return x > 0 ? gradient : gradient * slope;
}

Value map_hardtanh_backward(Value gradient, Value x, Value low, Value high) {
  return x <= low || x >= high ? 0 : gradient;
}

Value map_hardsigmoid(Value x) { return x <= -3 ? 0 : (x >= 3 ? 1 : (x + 3) * Value(1 / 6.0lf)); }
Value map_hardsigmoid_backward(Value gradient, Value x) {
  return abs(x) < 3 ? gradient * Value(1 / 6.0lf) : 0;
}

Value map_hardswish(Value x) { return x * map_hardsigmoid(x); }
Value map_hardswish_backward(Value gradient, Value x) {
  return x <= -3 ? 0 : (x < 3 ? gradient * (x * Value(1 / 3.0lf) + 0.5) : gradient);
}

Value map_hardshrink(Value x, Value width) { return abs(x) <= width ? 0 : x; }
Value map_softshrink(Value x, Value width) { return abs(x) <= width ? 0 : x - copy_sign(width, x); }
Value map_shrink_backward(Value gradient, Value x, Value width) {
  return abs(x) <= width ? 0 : gradient;
}

Value map_glu(Value value, Value gate) { return value * logistic(gate); }
Value map_glu_jvp(Value result, Value gate, Value value_tangent, Value gate_tangent) {
  const Value opening = logistic(gate);
  return value_tangent * opening + result * gate_tangent * (1 - opening);
}

#if OUTPUTS == 2
void map_glu_backward(Value gradient, Value value, Value gate, out Value results[OUTPUTS]) {
  const Value opening = logistic(gate);
  results[0] = gradient * opening;
  results[1] = gradient * opening * (1 - opening) * value;
}

void map_prelu_backward(Value x, Value slope, Value gradient, out Value results[OUTPUTS]) {
  results[0] = x > 0 ? gradient : gradient * slope;
  results[1] = x > 0 ? 0 : gradient * x;
}
#endif
#endif
