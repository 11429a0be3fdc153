// Turns the lists of flex attention's BlockMask into a byte for each block, as mask_summary.glsl
// has them. A thread looks for its block in its row's LISTS lists: the partial blocks, then the
// full.

#include "kernels/attention/tensors.glsl"

struct Parameters {
  uint64_t blocks;
  Tensor lists[2][2];  // Counts, then indices.
  Divisor sizes[3];    // Across, down, and for the heads.
  Index count;
  Index lengths[2];
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const Index number = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (number >= parameters.count) return;
  Index position = number;
  const Index column = peel(position, parameters.sizes[0]);
  const int row = int(peel(position, parameters.sizes[1]));
  const uint head = uint(peel(position, parameters.sizes[2]));
  int kind = 0;
  FOR(list, LISTS) {
    const Tensor counts = parameters.lists[list][0];
    const Tensor indices = parameters.lists[list][1];
    const Index first = offset_of(indices, uint(position), head, row);
    const int count = LOAD(i32, counts.address, offset_of(counts, uint(position), head, row));
    if (count < 0 || count > parameters.lengths[list]) {
      report_fault(FAULT_INDEX, count, parameters.lengths[list] + 1);
      continue;
    }
    for (int entry = 0; entry < count; ++entry) {
      if (LOAD(i32, indices.address, first + entry * indices.column_stride) == column)
        kind = 2 - list;
    }
  }
  STORE(u8, parameters.blocks, number, kind);
}
