// Sums, products and signs, for every dtype.

Value map_add(Value left, Value right, Value alpha) { return left + alpha * right; }
Value map_sub(Value left, Value right, Value alpha) { return left - alpha * right; }
Value map_sum(Value left, Value right) { return left + right; }
Value map_difference(Value left, Value right) { return left - right; }
Value map_scaled_product(Value left, Value right, Value scale) { return left * right * scale; }
Value map_mul(Value left, Value right) { return left * right; }
Value map_neg(Value value) { return -value; }
Value map_abs(Value value) { return abs(value); }
int map_sign(Value value) { return int(value > 0) - int(value < 0); }
Value map_square(Value value) { return value * value; }
Value map_cube(Value value) { return value * value * value; }

Value map_addcmul(Value sum, Value left, Value right, Value scale) {
  return sum + scale * left * right;
}

#if IS_FLOAT(COMMON)
// Measuring from the nearer end makes both ends exact.
Value map_lerp(Value start, Value end, Value weight) {
  const Value span = end - start;
  return abs(weight) < 0.5 ? fma(weight, span, start) : fma(weight - 1, span, end);
}

Value map_floor(Value value) { return floor(value); }
Value map_ceil(Value value) { return ceil(value); }
Value map_trunc(Value value) { return trunc(value); }
Value map_round(Value value) { return roundEven(value); }
Value map_frac(Value value) { return value - trunc(value); }
#endif
