// Copies columns in another order, and negates those whose `signs` are negative, if it has rows.
// A thread writes one element.

#include "kernels/linalg/core/elements.glsl"

struct Parameters {
  Matrix result;
  Matrix source;
  Matrix order;
  Matrix signs;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const int group = select_matrix(group_index(), parameters.groups);
  int row;
  int column;
  if (!select_element(parameters.result, group, row, column)) return;
  const Number value = load(parameters.source, row, load_integer(parameters.order, column));
  const bool negates = parameters.signs.rows > 0 && real_of(load(parameters.signs, column, 0)) < 0;
  store(parameters.result, row, column, negates ? -value : value);
}
