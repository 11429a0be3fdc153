// The state of the functions that need a mean and a variance.

#include "kernels/glsl/maths.glsl"

// `squares` sums the squared distances from the mean.
#define STATE(FIELD) FIELD(Value, count) FIELD(Value, mean) FIELD(Value, squares)
DECLARE_STATE

State identity() { return State(Value(0), Value(0), Value(0)); }

// Chan, Golub and LeVeque's update.
State merge(State first, State second) {
  const Value count = first.count + second.count;
  const Value gap = second.mean - first.mean;
  const Value shift = first.count == 0 ? gap : gap * (second.count * quick_reciprocal(count));
  return State(count, first.mean + shift,
               first.squares + second.squares + shift * (gap * first.count));
}

// Distances from one of the chunk's own elements cannot cancel badly, and are zero if all are equal.
State moments_of(const int column) {
  const Value pivot = FIRST_ITEM(0);
  int count = 0;
  Value total = Value(0);
  Value squares = Value(0);
  FOR_EACH_ITEM {
    precise const Value gap = ITEM(0) - pivot;
    ++count;
    total += gap;
    squares = fma(gap, gap, squares);
  }
  const Value shift = total * quick_reciprocal(Value(count));
  return State(Value(count), pivot + shift, squares - shift * total);
}
