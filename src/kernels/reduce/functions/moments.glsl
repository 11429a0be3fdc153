// The state of the functions that need a mean and a variance.

#include "kernels/glsl/maths.glsl"

// `squares` sums the squared distances from the mean. `excess` is what rounding has taken from the
// mean: far from zero, that is a large part of the gap between two means.
#define STATE(FIELD) \
  FIELD(Value, count) FIELD(Value, mean) FIELD(Value, excess) FIELD(Value, squares)
DECLARE_STATE

State identity() { return State(Value(0), Value(0), Value(0), Value(0)); }

State moments_about(Value count, Value pivot, Value shift, Value squares) {
  const Value mean = pivot + shift;
  return State(count, mean, is_finite(mean) ? pivot - mean + shift : Value(0), squares);
}

// Chan, Golub and LeVeque's update.
State merge(State first, State second) {
  if (first.count == 0) return second;
  const Value count = first.count + second.count;
  const Value gap = second.mean - first.mean + (second.excess - first.excess);
  const Value shift = gap * (second.count * quick_reciprocal(count));
  return moments_about(count, first.mean, first.excess + shift,
                       first.squares + second.squares + shift * (gap * first.count));
}

// Distances from one of the chunk's own elements cannot cancel badly, and are zero if all are
// equal.
State moments_of(const int column) {
  const Value pivot = FIRST_ITEM(0);
  int count = 0;
  Value total = Value(0);
  Value squares = Value(0);
  FOR_EACH_ITEM {
    const Value gap = ITEM(0) - pivot;
    ++count;
    total += gap;
    squares = fma(gap, gap, squares);
  }
  const Value shift = total * quick_reciprocal(Value(count));
  return moments_about(Value(count), pivot, shift, squares - shift * total);
}
