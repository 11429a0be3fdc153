// Jacobi's method for a matrix of at most TILE rows. One workgroup sweeps until it has converged.
// ONE_SIDED turns only the columns.

#if ONE_SIDED
#define KEEPS_COLUMNS
#endif
#include "kernels/linalg/jacobi/jacobi_sweep.glsl"

struct Parameters {
  Matrix matrix;
  Matrix vectors;
  Matrix info;
  int most_sweeps;
  int tolerance;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

#if ONE_SIDED
#define OPERAND columns
#else
#define OPERAND gram
#endif

void main() {
  select_matrix(group_index(), parameters.groups);
  const int size = parameters.matrix.rows;
  const int row = TILE_LINE;
  FOR_TILE_PLACES(column) {
    OPERAND[row][column] = load_padded(parameters.matrix, row, column);
    turns[row][column] = ZERO;
  }

  bool is_restless = true;
  for (int count = 0; is_restless && count < parameters.most_sweeps; ++count) {
#if ONE_SIDED
    // Products that were only updated would have lost the small columns to cancellation.
    barrier();
    FOR_TILE_PLACES(column) {
      Number sum = ZERO;
      for (int depth = 0; depth < size; ++depth) {
        sum = plus_product(sum, conjugate(columns[depth][row]), columns[depth][column]);
      }
      gram[row][column] = sum;
    }
#endif
    is_restless = sweep(size + size % 2, parameters.tolerance, false);
  }

  FOR_TILE_PLACES(column) {
    store_padded(parameters.matrix, row, column, OPERAND[row][column]);
    store_padded(parameters.vectors, row, column,
                 turns[row][column] + (row == column ? ONE : ZERO));
  }
  if (THREAD == 0) store_integer(parameters.info, 0, int(is_restless));
}
