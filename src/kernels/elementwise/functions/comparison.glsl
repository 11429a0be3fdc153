// Comparisons, logic, and choices between values.

bool map_eq(Value left, Value right) { return left == right; }
bool map_ne(Value left, Value right) { return !(left == right); }
bool map_lt(Value left, Value right) { return left < right; }
bool map_le(Value left, Value right) { return left <= right; }
bool map_gt(Value left, Value right) { return left > right; }
bool map_ge(Value left, Value right) { return left >= right; }

bool map_logical_not(Value value) { return !is_nonzero(value); }
bool map_logical_and(Value left, Value right) { return is_nonzero(left) && is_nonzero(right); }
bool map_logical_or(Value left, Value right) { return is_nonzero(left) || is_nonzero(right); }
bool map_logical_xor(Value left, Value right) { return is_nonzero(left) != is_nonzero(right); }

// GLSL's max and min may drop NaN. PyTorch's keep it, and its fmax and fmin drop it.
Value map_maximum(Value left, Value right) { return is_nan(left) || left >= right ? left : right; }
Value map_minimum(Value left, Value right) { return is_nan(left) || left <= right ? left : right; }
Value map_fmax(Value left, Value right) { return is_nan(right) || left >= right ? left : right; }
Value map_fmin(Value left, Value right) { return is_nan(right) || left <= right ? left : right; }

Value map_clamp(Value value, Value low, Value high) {
  return map_minimum(map_maximum(value, low), high);
}

Value map_where(Value condition, Value chosen, Value otherwise) {
  return is_nonzero(condition) ? chosen : otherwise;
}

Value map_heaviside(Value value, Value at_zero) { return value == 0 ? at_zero : Value(value > 0); }

Value map_assert(Value value, Value message) {
  if (!is_nonzero(value)) report_fault(FAULT_ASSERTION, int64_t(message), 0);
  return value;
}
