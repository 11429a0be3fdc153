// The products of the columns in each pair of blocks, for one round of the one-sided Jacobi method.
// A workgroup sums over one share of the rows.

#include "kernels/linalg/jacobi/pairing.glsl"
#include "kernels/linalg/core/tile_product.glsl"

struct Parameters {
  Matrix grams;  // Tiles side by side: by share, then by pair.
  Matrix matrix;
  int round;
  int pairs;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const int group = select_matrix(group_index(), parameters.groups);
  const ivec2 blocks = pair_of(group % parameters.pairs, parameters.round, 2 * parameters.pairs);
  const int shares = parameters.groups / parameters.pairs;
  Number sums[PASSES];
  FOR_TILE_PLACES(column) sums[pass] = ZERO;
  for (int top = group / parameters.pairs * TILE; top < parameters.matrix.rows;
       top += shares * TILE) {
    FOR_TILE_PLACES(column) {
      const Number value = load_padded(parameters.matrix, top + TILE_LINE, line_of(blocks, column));
      left[column][TILE_LINE] = conjugate(value);
      right[TILE_LINE][column] = value;
    }
    add_tile_product(sums);
  }
  FOR_TILE_PLACES(column) store(parameters.grams, TILE_LINE, group * TILE + column, sums[pass]);
}
