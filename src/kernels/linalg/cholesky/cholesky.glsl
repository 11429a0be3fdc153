// Cholesky's factorisation of a matrix of at most TILE rows, by one workgroup in shared memory.
//
// Columns are divided by the roots of their pivots only as they are stored. A step then writes
// nothing that it reads, and needs one barrier.

#include "kernels/linalg/core/matrix.glsl"

struct Parameters {
  Matrix matrix;
  Matrix info;
  int offset;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

shared Number tile[TILE][TILE + 1];

void main() {
  select_matrix(group_index(), parameters.groups);
  const int size = parameters.matrix.rows;
  const int row = TILE_LINE;
  FOR_TILE_PLACES(column) tile[row][column] = load_padded(parameters.matrix, row, column);
  barrier();

  int step = 0;
  for (; step < size; ++step) {
    const Real pivot = real_of(tile[step][step]);
    if (is_nan(pivot) || pivot <= 0) break;
    const Number multiplier = over(tile[row][step], pivot);
    FOR_TILE_PLACES(column) {
      if (step < column && column <= row) {
        tile[row][column] =
            minus_product(tile[row][column], multiplier, conjugate(tile[column][step]));
      }
    }
    barrier();
  }

  if (step < size && THREAD == 0) note_failure(parameters.info, parameters.offset + step + 1);
  FOR_TILE_PLACES(column) {
    if (column > row || row >= size) continue;
    Number value = tile[row][column];
    if (column < step) {
      const Real root = precise_sqrt(real_of(tile[column][column]));
      value = column == row ? number_of(root) : over(value, root);
    }
    store(parameters.matrix, row, column, value);
  }
}
