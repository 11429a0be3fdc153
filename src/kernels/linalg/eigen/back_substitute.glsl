// The eigenvectors of a scaled upper triangle with `values` on its diagonal. A workgroup finds one,
// from the bottom up. Each row of it belongs to one thread throughout.

#include "kernels/linalg/core/matrix.glsl"

struct Parameters {
  Matrix vectors;
  Matrix triangle;
  Matrix values;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

// A defective value's vector grows at each step, and shrinks as a whole once it has passed this.
const Real kLargestElement = 1024;

shared Number solved[2];

void main() {
  const int column = select_matrix(group_index(), parameters.groups);
  const Matrix vectors = parameters.vectors;
  const Number value = load(parameters.values, column, 0);
  const Real least_gap = EPSILON * max(taxicab(value), EPSILON);
  FOR_SHARE(row, 0, vectors.rows) {
    const Number beside = load(parameters.triangle, row, column);
    store(vectors, row, column, row < column ? -beside : (row == column ? ONE : ZERO));
  }

  for (int step = column - 1; step >= 0; --step) {
    if (step % WORKGROUP_SIZE == THREAD) {
      const Number gap = load(parameters.values, step, 0) - value;
      solved[step & 1] =
          over(load(vectors, step, column), taxicab(gap) < least_gap ? number_of(least_gap) : gap);
    }
    barrier();
    const Real size = taxicab(solved[step & 1]);
    const bool shrinks = size > kLargestElement;
    const Real factor = shrinks ? precise_divide(Real(1), size) : 1;
    const Number known = solved[step & 1] * factor;
    FOR_SHARE(row, 0, (shrinks ? column : step) + 1) {
      Number element = load(vectors, row, column) * factor;
      if (row < step) element = minus_product(element, load(parameters.triangle, row, step), known);
      store(vectors, row, column, row == step ? known : element);
    }
  }
}
