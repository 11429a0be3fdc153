// Copies matrices in one of the forms of rewrite.h. A thread writes one element.

#include "kernels/linalg/core/elements.glsl"

struct Parameters {
  Matrix result;
  Matrix source;
  int form;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

const int kIdentity = 1;
const int kUpper = 2;
const int kHessenberg = 3;
const int kUnitLower = 4;
const int kHermitian = 5;

Number value_at(int row, int column) {
  const int form = parameters.form;
  if (form == kIdentity || (form == kUnitLower && row <= column)) return row == column ? ONE : ZERO;
  if ((form == kUpper && row > column) || (form == kHessenberg && row > column + 1)) return ZERO;
  if (form == kHermitian && row < column) return conjugate(load(parameters.source, column, row));
  const Number value = load(parameters.source, row, column);
  return form == kHermitian && row == column ? number_of(real_of(value)) : value;
}

void main() {
  const int group = select_matrix(group_index(), parameters.groups);
  int row;
  int column;
  if (!select_element(parameters.result, group, row, column)) return;
  store(parameters.result, row, column, value_at(row, column));
}
