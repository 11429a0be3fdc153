// Divides right-hand sides by the D of an LDL factorisation. The thread at a block's first row
// solves the block.

#include "kernels/linalg/core/elements.glsl"

struct Parameters {
  Matrix sides;
  Matrix factors;
  Matrix block_sizes;
  int is_hermitian;
  int groups;
};
#include "gpu/compiler/parameters.glsl"
#include "kernels/linalg/ldl/ldl_blocks.glsl"

void main() {
  const int group = select_matrix(group_index(), parameters.groups);
  int row;
  int column;
  if (!select_element(parameters.sides, group, row, column)) return;
  const int size = load_integer(parameters.block_sizes, row);
  if (size == 0) return;
  const Number first = load_diagonal(parameters.factors, row);
  Number x = load(parameters.sides, row, column);
  if (size == 1) {
    x = over(x, first);
  } else {
    const Number below = load(parameters.factors, row + 1, row);
    Number y = load(parameters.sides, row + 1, column);
    solve_block(first, mirrored(below), below, load_diagonal(parameters.factors, row + 1), x, y);
    store(parameters.sides, row + 1, column, y);
  }
  store(parameters.sides, row, column, x);
}
