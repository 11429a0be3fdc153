// Turns LAPACK's product of swaps and column blocks into one unit triangle and the pivots of an LU
// factorisation. A thread walks through all the blocks, and applies the later ones' swaps to its
// own column. `block_sizes` gets each block's size at its first row, and zero at its second.

#include "kernels/linalg/core/matrix.glsl"

struct Parameters {
  Matrix lower;
  Matrix swaps;
  Matrix block_sizes;
  Matrix pivots;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const int column = select_matrix(group_index(), parameters.groups) * WORKGROUP_SIZE + THREAD;
  const int size = parameters.lower.rows;
  if (column >= size) return;
  for (int first = 0, last; first < size; first = last + 1) {
    const int pivot = load_integer(parameters.pivots, first);
    last = pivot < 0 && first + 1 < size ? first + 1 : first;
    // A bad pivot is left for the swaps of the right-hand sides to report.
    const int partner = last > first ? -pivot : pivot;
    if (column < first) {
      if (partner < 1 || partner > size || partner == last + 1) continue;
      const Number held = load(parameters.lower, last, column);
      store(parameters.lower, last, column, load(parameters.lower, partner - 1, column));
      store(parameters.lower, partner - 1, column, held);
    } else if (column <= last) {
      store_integer(parameters.swaps, column, column == last ? partner : column + 1);
      store_integer(parameters.block_sizes, column, column == first ? last - first + 1 : 0);
      if (column < last) store(parameters.lower, last, column, ZERO);
    }
  }
}
