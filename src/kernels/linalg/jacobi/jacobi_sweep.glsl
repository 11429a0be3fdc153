// One sweep of Jacobi's rotations over the Hermitian matrix `gram`, in shared memory.
//
// A step makes up to TILE / 2 rotations at once, and a thread rewrites a 2 × 2 block of each tile.
// With ONE_SIDED, `gram` holds the products of some columns, and with KEEPS_COLUMNS these turn too.
//
// `turns` gathers the rotations, less the identity. Most are close to it, and rounding them there
// would stretch the vectors a little more with each.

#include "kernels/linalg/core/matrix.glsl"
#include "kernels/linalg/jacobi/pairing.glsl"

struct Rotation {
  Number sine;
  Real versine;  // One less the cosine.
  Real shift;    // What moves from the first diagonal element to the second.
};

shared Number gram[TILE][TILE + 1];
shared Number turns[TILE][TILE + 1];
#ifdef KEEPS_COLUMNS
shared Number columns[TILE][TILE + 1];
#endif
shared Rotation rotations[TILE / 2];
shared bool restless_pairs[TILE / 2];
#if !ONE_SIDED
// The diagonal before the sweep, and the sums of its shifts. Late shifts are too small to move an
// eigenvalue one by one, and most have the same sign.
shared Real starts[TILE];
shared Real shifts[TILE];
#endif

// What an element is measured against, given the two diagonal elements in line with it.
Real yardstick(Real first, Real second) {
  const Real mean = precise_sqrt(abs(first)) * precise_sqrt(abs(second));
#if ONE_SIDED
  // What is left of a dependent column may never become orthogonal to the rest.
  return min(first, second) < EPSILON * EPSILON * EPSILON ? HIGHEST(REAL) : mean;
#else
  return max(mean, EPSILON);
#endif
}

Rotation rotation_for(ivec2 pair, int tolerance, inout bool is_restless) {
  const Real first = real_of(gram[pair.x][pair.x]);
  const Real second = real_of(gram[pair.y][pair.y]);
  const Number element = gram[pair.x][pair.y];
  const Real size = magnitude(element);
  const Real unit = EPSILON * yardstick(first, second);
  if (is_nan(size + unit) || size <= unit / 2) return Rotation(ZERO, 0, 0);
  is_restless = is_restless || size > tolerance * unit;

  const Real gap = (second - first) / 2;
  const Real tangent = precise_divide(size, gap + copy_sign(hypotenuse(gap, size), gap));
  const Real secant = precise_sqrt(fma(tangent, tangent, Real(1)));
  const Real sine = precise_divide(tangent, secant);
  return Rotation(over(element, size) * sine, precise_divide(sine * tangent, 1 + secant),
                  tangent * size);
}

// Adds to (x, y) what turning a row's two elements (from_x, from_y) changes in them.
void add_turn(Rotation rotation, Number from_x, Number from_y, inout Number x, inout Number y) {
  x -= plus_product(from_x * rotation.versine, conjugate(rotation.sine), from_y);
  y -= minus_product(from_y * rotation.versine, rotation.sine, from_x);
}

void turn(Rotation rotation, inout Number x, inout Number y) { add_turn(rotation, x, y, x, y); }

void put(int row, int column, Number value) {
  gram[row][column] = value;
  gram[column][row] = conjugate(value);
}

void shift_diagonal(int line, Real shift) {
#if ONE_SIDED
  gram[line][line] += number_of(shift);
#else
  const Real sum = shifts[line] + shift;
  shifts[line] = sum;
  gram[line][line] = number_of(starts[line] + sum);
#endif
}

void turn_gram(ivec2 down, ivec2 across, Rotation left, Rotation right) {
  if (down == across) {
    if (is_zero(right.sine)) return;
    shift_diagonal(down.x, -right.shift);
    shift_diagonal(down.y, right.shift);
    put(down.x, down.y, ZERO);
    return;
  }
  Number block[4] = {gram[down.x][across.x], gram[down.x][across.y], gram[down.y][across.x],
                     gram[down.y][across.y]};
  turn(right, block[0], block[1]);
  turn(right, block[2], block[3]);
  left.sine = conjugate(left.sine);
  turn(left, block[0], block[2]);
  turn(left, block[1], block[3]);
  put(down.x, across.x, block[0]);
  put(down.x, across.y, block[1]);
  put(down.y, across.x, block[2]);
  put(down.y, across.y, block[3]);
}

void turn_row(int row, ivec2 across, Rotation rotation) {
  const Number x = turns[row][across.x] + (row == across.x ? ONE : ZERO);
  const Number y = turns[row][across.y] + (row == across.y ? ONE : ZERO);
  add_turn(rotation, x, y, turns[row][across.x], turns[row][across.y]);
#ifdef KEEPS_COLUMNS
  turn(rotation, columns[row][across.x], columns[row][across.y]);
#endif
}

ivec2 lines_of(int pair, int round, int size, bool only_across) {
  return only_across ? pair_across(pair, round, size) : pair_of(pair, round, size);
}

// Sweeps over the first `size` lines, an even number, or `only_across` their two halves. Tells
// every thread whether some element was more than `tolerance` epsilons of its yardstick.
bool sweep(int size, int tolerance, bool only_across) {
  const int pairs = size / 2;
  const int rounds = only_across ? pairs : size - 1;
  const int row_pair = THREAD / (TILE / 2);
  const int column_pair = THREAD % (TILE / 2);
  bool is_restless = false;
  barrier();
#if !ONE_SIDED
  if (THREAD < size) {
    starts[THREAD] = real_of(gram[THREAD][THREAD]);
    shifts[THREAD] = 0;
  }
#endif
  for (int round = 0; round < rounds; ++round) {
    if (THREAD < pairs) {
      const ivec2 lines = lines_of(THREAD, round, size, only_across);
      rotations[THREAD] = rotation_for(lines, tolerance, is_restless);
      restless_pairs[THREAD] = is_restless;
    }
    barrier();
    if (row_pair < pairs && column_pair < pairs) {
      const ivec2 across = lines_of(column_pair, round, size, only_across);
      const Rotation rotation = rotations[column_pair];
      if (row_pair <= column_pair) {
        const ivec2 down = lines_of(row_pair, round, size, only_across);
        turn_gram(down, across, rotations[row_pair], rotation);
      }
      turn_row(2 * row_pair, across, rotation);
      turn_row(2 * row_pair + 1, across, rotation);
    }
    barrier();
  }
  for (int pair = 0; pair < pairs; ++pair) is_restless = is_restless || restless_pairs[pair];
  return is_restless;
}
