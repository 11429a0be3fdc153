// Finds the rotations for one round of the block Jacobi method. A workgroup sweeps once over the
// tile where a pair of blocks meet.
//
// With ONE_SIDED, `source` holds that tile in shares. Otherwise it is the matrix, and gets the
// swept tile back, whose zeros a product would blur.

#include "kernels/linalg/jacobi/jacobi_sweep.glsl"

struct Parameters {
  Matrix source;
  Matrix turns;
  Matrix restless;
  int round;
  int tolerance;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const int pair = select_matrix(group_index(), parameters.groups);
  const ivec2 blocks = pair_of(pair, parameters.round, 2 * parameters.groups);
  const int row = TILE_LINE;
  FOR_TILE_PLACES(column) {
#if ONE_SIDED
    Number value = ZERO;
    for (int start = pair * TILE; start < parameters.source.columns;
         start += parameters.turns.columns) {
      value += load(parameters.source, row, start + column);
    }
#else
    const Number value =
        load_padded(parameters.source, line_of(blocks, row), line_of(blocks, column));
#endif
    gram[row][column] = value;
    turns[row][column] = ZERO;
  }

  // The lines of one block need to meet in only one of the rounds.
  const bool is_restless = sweep(TILE, parameters.tolerance, parameters.round > 0);

  FOR_TILE_PLACES(column) {
    store(parameters.turns, row, pair * TILE + column, turns[row][column]);
#if !ONE_SIDED
    store_padded(parameters.source, line_of(blocks, row), line_of(blocks, column),
                 gram[row][column]);
#endif
  }
  if (THREAD == 0 && (is_restless || parameters.round == 0)) {
    store_integer(parameters.restless, pair, int(is_restless));
  }
}
