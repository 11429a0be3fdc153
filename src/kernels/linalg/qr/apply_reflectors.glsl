// Applies Householder's reflectors one after another. A workgroup takes TILE columns of the target,
// and TEAM threads share each.
//
// A thread keeps to the same elements throughout, so only sums pass between threads. Odd and even
// turns keep theirs apart, and need one barrier each.

#include "kernels/linalg/core/matrix.glsl"

struct Parameters {
  Matrix target;
  Matrix reflectors;
  Matrix taus;
  int is_adjoint;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

shared Number shares[2][TILE][TEAM + 1];

Number vector_at(int row, int step) {
  const Number stored = load(parameters.reflectors, row, step);
  return row == step ? ONE : stored;
}

void main() {
  const Matrix target = parameters.target;
  // Neighbouring threads take neighbouring elements.
  const bool has_dense_columns = target.row_stride < target.column_stride;
  const int line = has_dense_columns ? THREAD / TEAM : THREAD % TILE;
  const int member = has_dense_columns ? THREAD % TEAM : THREAD / TILE;
  const int column = select_matrix(group_index(), parameters.groups) * TILE + line;
  const int rows = column < target.columns ? target.rows : 0;
  const bool is_adjoint = parameters.is_adjoint != 0;

  for (int turn = 0; turn < parameters.taus.rows; ++turn) {
    const int step = is_adjoint ? turn : parameters.taus.rows - 1 - turn;
    const int first_row = step + ((member - step) & (TEAM - 1));
    Number share = ZERO;
    for (int row = first_row; row < rows; row += TEAM) {
      share = plus_product(share, conjugate(vector_at(row, step)), load(target, row, column));
    }
    shares[turn & 1][line][member] = share;
    barrier();

    Number overlap = ZERO;
    for (int other = 0; other < TEAM; ++other) overlap += shares[turn & 1][line][other];
    const Number tau = load(parameters.taus, step, 0);
    const Number multiple = times(is_adjoint ? conjugate(tau) : tau, overlap);
    for (int row = first_row; row < rows; row += TEAM) {
      const Number element = load(target, row, column);
      store(target, row, column, minus_product(element, vector_at(row, step), multiple));
    }
  }
}
