// Undoes the balancing of eigenvectors, and divides each by its largest element. A workgroup writes
// one. With `is_real`, the matrix was: then so are the vectors of real values, and the second of a
// pair is the conjugate of the first.

#include "kernels/linalg/core/candidates.glsl"

struct Parameters {
  Matrix vectors;
  Matrix source;
  Matrix values;
  Matrix exponents;
  int is_real;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

Number unbalanced(int row, int column) {
  return scaled(load(parameters.source, row, column), load_integer(parameters.exponents, row));
}

void main() {
  const int column = select_matrix(group_index(), parameters.groups);
  const Real height = imaginary_of(load(parameters.values, column, 0));
  const bool is_second = parameters.is_real != 0 && height < 0 && column > 0;
  const int source = is_second ? column - 1 : column;
  Candidate best = NOBODY;
  FOR_SHARE(row, 0, parameters.source.rows) {
    best = better_of(best, candidate_of(number_of(magnitude(unbalanced(row, source))), row));
  }
  const Number largest = unbalanced(best_of_workgroup(best).row, source);
  FOR_SHARE(row, 0, parameters.source.rows) {
    Number element = over(unbalanced(row, source), largest);
    if (parameters.is_real != 0 && height == 0) element = number_of(real_of(element));
    store(parameters.vectors, row, column, is_second ? conjugate(element) : element);
  }
}
