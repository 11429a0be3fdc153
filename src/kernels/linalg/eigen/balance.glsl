// Osborne's balancing, by one workgroup: multiplies each column and divides its row by a power of
// two, until their largest elements are alike. That keeps the eigenvalues, and lets rounding errors
// scale with a smaller norm. `exponents` gathers the powers.
//
// A launch visits a bounded number of lines, round and round from `first_line`.

#define COHERENT
#include "kernels/linalg/core/candidates.glsl"

struct Parameters {
  Matrix matrix;
  Matrix exponents;
  int first_line;
  int visits;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

// Eigenvectors are multiplied by the powers, and must stay in range.
const int kLargestExponent = SIZE(REAL) == 8 ? 480 : 60;

// The power that balances a line, which has had `earlier` already.
int power_for(int line, int earlier) {
  Candidate in_row = NOBODY;
  Candidate in_column = NOBODY;
  FOR_SHARE(place, 0, parameters.matrix.rows) {
    in_row = better_of(in_row, candidate_of(load(parameters.matrix, line, place), place));
    in_column = better_of(in_column, candidate_of(load(parameters.matrix, place, line), place));
  }
  const Real row_size = best_of_workgroup(in_row).size;
  const Real column_size = best_of_workgroup(in_column).size;
  if (min(row_size, column_size) == 0 || is_inf(max(row_size, column_size))) return 0;
  const int power = (exponent_of(row_size) - exponent_of(column_size)) / 2;
  return clamp(earlier + power, -kLargestExponent, kLargestExponent) - earlier;
}

void main() {
  select_matrix(group_index(), parameters.groups);
  const Matrix matrix = parameters.matrix;
  int balanced_lines = 0;
  for (int visit = 0; visit < parameters.visits && balanced_lines < matrix.rows; ++visit) {
    const int line = (parameters.first_line + visit) % matrix.rows;
    const int earlier = load_integer(parameters.exponents, line);
    const int power = power_for(line, earlier);
    balanced_lines = power == 0 ? balanced_lines + 1 : 0;
    if (power == 0) continue;
    memory_barrier();
    FOR_SHARE(place, 0, matrix.rows) {
      if (place == line) continue;
      store(matrix, line, place, scaled(load(matrix, line, place), -power));
      store(matrix, place, line, scaled(load(matrix, place, line), power));
    }
    if (THREAD == 0) store_integer(parameters.exponents, line, earlier + power);
    memory_barrier();
  }
}
