// Applies one round of the block Jacobi method. `turns` has its rotations, less the identity.
//
// A workgroup rewrites the tile where the rows of one pair meet the columns of another. With
// `turns_rows` the matrix is Hermitian: a tile is turned from both sides and stored with its mirror
// image, and those on the diagonal have been done.

#include "kernels/linalg/jacobi/pairing.glsl"
#include "kernels/linalg/core/tile_product.glsl"

struct Parameters {
  Matrix matrix;
  Matrix turns;
  int round;
  int pairs;
  int turns_rows;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const int group = select_matrix(group_index(), parameters.groups);
  const int row_pair = group % parameters.pairs;
  const int column_pair = group / parameters.pairs;
  const bool turns_rows = parameters.turns_rows != 0;
  if (turns_rows && row_pair >= column_pair) return;
  const ivec2 down = pair_of(row_pair, parameters.round, 2 * parameters.pairs);
  const ivec2 across = pair_of(column_pair, parameters.round, 2 * parameters.pairs);

  Number values[PASSES];
  FOR_TILE_PLACES(column) {
    values[pass] =
        load_padded(parameters.matrix, line_of(down, TILE_LINE), line_of(across, column));
    left[TILE_LINE][column] = values[pass];
    right[TILE_LINE][column] = load(parameters.turns, TILE_LINE, column_pair * TILE + column);
  }
  add_tile_product(values);

  if (turns_rows) {
    FOR_TILE_PLACES(column) {
      left[column][TILE_LINE] =
          conjugate(load(parameters.turns, TILE_LINE, row_pair * TILE + column));
      right[TILE_LINE][column] = values[pass];
    }
    add_tile_product(values);
    FOR_TILE_PLACES(column) left[column][TILE_LINE] = conjugate(values[pass]);
    barrier();
    FOR_TILE_PLACES(column) {
      store_padded(parameters.matrix, line_of(across, TILE_LINE), line_of(down, column),
                   left[TILE_LINE][column]);
    }
  }
  FOR_TILE_PLACES(column) {
    store_padded(parameters.matrix, line_of(down, TILE_LINE), line_of(across, column),
                 values[pass]);
  }
}
