// Arithmetic, for every dtype.

Value map_add(Value left, Value right, Value alpha) { return left + alpha * right; }
Value map_mul(Value left, Value right) { return left * right; }
Value map_neg(Value value) { return -value; }
