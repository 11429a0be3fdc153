// Gives each thread one element of a matrix, in the order of its columns.

#include "kernels/linalg/core/matrix.glsl"

// False for a thread past the last element.
bool select_element(Matrix matrix, int group, out int row, out int column) {
  const uint64_t start = uint64_t(group) * WORKGROUP_SIZE;
  const uint rows = uint(matrix.rows);
  // Dividing 64-bit numbers is slow, and only the largest matrices need it.
  const uint first_column = start >> 32 == 0 ? uint(start) / rows : uint(start / rows);
  const uint rest = uint(start) - first_column * rows + uint(THREAD);
  row = int(rest % rows);
  column = int(first_column + rest / rows);
  return column < matrix.columns;
}
