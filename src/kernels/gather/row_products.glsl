// Dot products of chosen rows of two matrices. A TEAM of neighbours shares one product, and each
// member reads vectors of VECTOR_WIDTH elements.

#include "kernels/glsl/types.glsl"

struct Side {
  uint64_t matrix;
  uint64_t chosen;
  int64_t rows;
  int64_t row_stride;
  int64_t column_stride;
};

struct Parameters {
  uint64_t products;
  int64_t count;
  int64_t vectors;  // In a row.
  Side left;
  Side right;
};
#include "gpu/compiler/parameters.glsl"

#define Real VALUE_TYPE(ELEMENT)

bool find_row(Side side, int64_t product, out uint64_t start) {
  const int64_t row = LOAD(ROW, side.chosen, product);
  start = ADDRESS(ELEMENT, side.matrix, row * side.row_stride);
  if (row >= 0 && row < side.rows) return true;
  report_fault(FAULT_INDEX, row, side.rows);
  return false;
}

void main() {
  const uint own = gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID;
  const uint member = own % TEAM;
  const int64_t product = int64_t(group_index()) * (WORKGROUP_SIZE / TEAM) + own / TEAM;
  if (product >= parameters.count) return;
  uint64_t left;
  uint64_t right;
  const bool has_rows =
      find_row(parameters.left, product, left) && find_row(parameters.right, product, right);

  Real sum = 0;
  for (int64_t vector = member; has_rows && vector < parameters.vectors; vector += TEAM) {
    const int64_t column = vector * VECTOR_WIDTH;
    const uvec4 one =
        LOAD_VECTOR(ELEMENT, VECTOR_WIDTH, left, column * parameters.left.column_stride);
    const uvec4 other =
        LOAD_VECTOR(ELEMENT, VECTOR_WIDTH, right, column * parameters.right.column_stride);
    [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
      sum = fma(COMPONENT(ELEMENT, one, component), COMPONENT(ELEMENT, other, component), sum);
    }
  }
  [[unroll]] for (uint distance = 1; distance < TEAM; distance *= 2) {
    sum += subgroupShuffleXor(sum, distance);
  }
  if (member == 0) STORE(ELEMENT, parameters.products, product, sum);
}
