// Functions of an element's position.

#include "kernels/elementwise/functions/floating.glsl"

Value map_arange(Value position, Value start, Value step) { return start + step * position; }
bool map_eye(Value diagonal) { return diagonal == 0; }
Value map_triangle(Value value, Value diagonal, Value last) { return diagonal <= last ? value : 0; }

#if IS_FLOAT(COMMON)
// Counting from the nearer end makes both ends exact.
Value map_linspace(Value position, Value start, Value end, Value step, Value last) {
  return 2 * position < last ? fma(step, position, start) : fma(step, position - last, end);
}

Value map_logspace(Value position, Value start, Value end, Value step, Value last, Value base) {
  return precise_pow(base, map_linspace(position, start, end, step, last));
}

// Of `count` even bins, the last of which includes its far edge. What lies outside gives `count`.
Value map_bin(Value x, Value low, Value high, Value count) {
  const Value bin = min(trunc(precise_divide((x - low) * count, high - low)), count - 1);
  return x >= low && x <= high ? bin : count;
}
#endif
