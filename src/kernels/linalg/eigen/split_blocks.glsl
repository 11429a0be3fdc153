// The eigenvalues of the blocks on the diagonal of a Schur form, in complex numbers. If `rotations`
// has rows, it is the identity, and gets the rotation that makes each block of two rows triangular.
// The thread at a block's first row does the block.

#include "kernels/linalg/core/elements.glsl"

struct Parameters {
  Matrix values;
  Matrix rotations;
  Matrix schur;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

// That of a negative number has a positive imaginary part.
Number square_root(Number z) {
  if (is_zero(z)) return ZERO;
  const Real larger = precise_sqrt((magnitude(z) + abs(z.x)) / 2);
  const Real smaller = precise_divide(abs(z.y), 2 * larger);
  const Number root = z.x >= 0 ? Number(larger, smaller) : Number(smaller, larger);
  return z.y < 0 ? conjugate(root) : root;
}

void main() {
  const int group = select_matrix(group_index(), parameters.groups);
  int row;
  int column;
  if (!select_element(parameters.values, group, row, column)) return;
  if (row > 0 && !is_zero(load(parameters.schur, row, row - 1))) return;
  const Number first = load(parameters.schur, row, row);
  const Number below = load_padded(parameters.schur, row + 1, row);
  if (is_zero(below)) {
    store(parameters.values, row, 0, first);
    return;
  }

  const Number second = load(parameters.schur, row + 1, row + 1);
  const Number coupling = times(load(parameters.schur, row, row + 1), below);
  const Number gap = (first - second) * Real(0.5);
  const Number root = square_root(plus_product(coupling, gap, gap));
  // Of the two roots, this one adds to the gap without cancelling.
  const Number offset = gap + (real_of(times(conjugate(gap), root)) < 0 ? -root : root);
  const Number value = second + offset;
  const bool is_pair = first.y == 0 && second.y == 0 && coupling.y == 0 && root.y != 0;
  const Number other = is_zero(offset) ? second : second - over(coupling, offset);
  store(parameters.values, row, 0, value);
  store(parameters.values, row + 1, 0, is_pair ? conjugate(value) : other);
  if (parameters.rotations.rows == 0) return;

  // The first column is the first value's eigenvector.
  const Real norm = hypotenuse(magnitude(offset), magnitude(below));
  const Number cosine = over(offset, norm);
  const Number sine = over(below, norm);
  store(parameters.rotations, row, row, cosine);
  store(parameters.rotations, row + 1, row, sine);
  store(parameters.rotations, row, row + 1, -conjugate(sine));
  store(parameters.rotations, row + 1, row + 1, conjugate(cosine));
}
