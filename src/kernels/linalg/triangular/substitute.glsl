// Solves a lower triangular system of at most TILE unknowns by forward substitution.
//
// A workgroup takes TILE right-hand sides. A row of `sides` is complete once the rows above it have
// been taken out, and is not written again, so a step needs one barrier.

#include "kernels/linalg/triangular/system.glsl"

shared Number triangle[TILE][TILE + 1];
shared Number sides[TILE][TILE + 1];
shared Number diagonal[TILE];

Number unknown(int row, int column) { return solved(sides[row][column], diagonal[row]); }

void main() {
  const int first_column = select_matrix(group_index(), parameters.groups) * TILE;
  const int size = parameters.sides.rows;
  FOR_TILE_PLACES(column) {
    triangle[TILE_LINE][column] = load_padded(parameters.triangle, TILE_LINE, column);
    sides[TILE_LINE][column] = load_padded(parameters.sides, TILE_LINE, first_column + column);
  }
  if (THREAD < size) diagonal[THREAD] = load(parameters.diagonal, THREAD, 0);
  barrier();

  for (int step = 0; step < size - 1; ++step) {
    const Number known = unknown(step, TILE_LINE);
    FOR_TILE_PLACES(row) {
      if (row > step) {
        sides[row][TILE_LINE] = minus_product(sides[row][TILE_LINE], triangle[row][step], known);
      }
    }
    barrier();
  }

  if (TILE_LINE >= size) return;
  FOR_TILE_PLACES(column) {
    store_padded(parameters.sides, TILE_LINE, first_column + column, unknown(TILE_LINE, column));
  }
}
