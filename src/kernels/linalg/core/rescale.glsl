// Multiplies or divides matrices by the powers of two that are nearest to `largest`, which has one
// number for each column or for each matrix. A thread rewrites one element.

#include "kernels/linalg/core/elements.glsl"

struct Parameters {
  Matrix matrix;
  Matrix largest;
  int direction;
  int only_upper;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const int group = select_matrix(group_index(), parameters.groups);
  int row;
  int column;
  if (!select_element(parameters.matrix, group, row, column)) return;
  if (parameters.only_upper != 0 && row > column) return;
  const Real largest =
      LOAD(REAL, address_of(parameters.largest, 0, min(column, parameters.largest.columns - 1)), 0);
  if (!is_finite(largest) || !is_nonzero(largest)) return;
  const int power = parameters.direction * exponent_of(largest);
  store(parameters.matrix, row, column, scaled(load(parameters.matrix, row, column), power));
}
