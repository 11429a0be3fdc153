// One stage of the norm of each row: ORDER is 1, 2, or 0 for the largest magnitude.
//
// Each workgroup combines its chunk of column 0, and writes one number of the dtype OUTPUT to
// column
// 1. The stage that IS_LAST combines those numbers.

struct Settings {
  uint64_t unused;
};
#include "kernels/foreach/table.glsl"

shared Value partials[WORKGROUP_SIZE];

Value combined(Value left, Value right) {
  if (ORDER != 0) return left + right;
  return is_nan(left) || left > right ? left : right;
}

void main() {
  find_chunk();
  Value total = 0;
  FOR_EACH_VECTOR(position) {
    const uvec4 words = load_vector(0, position);
    [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
      const Value value = COMPONENT(COMMON, words, component);
      total = combined(total, ORDER == 2 && IS_LAST == 0 ? value * value : abs(value));
    }
  }

  partials[gl_LocalInvocationIndex] = total;
  barrier();
  if (gl_SubgroupID != 0) return;
  total = 0;
  for (uint index = gl_SubgroupInvocationID; index < WORKGROUP_SIZE; index += SUBGROUP_SIZE) {
    total = combined(total, partials[index]);
  }
  [[unroll]] for (uint distance = SUBGROUP_SIZE / 2; distance > 0; distance /= 2) {
    total = combined(total, subgroupShuffleXor(total, distance));
  }
  if (gl_SubgroupInvocationID != 0) return;
  if (ORDER == 2 && IS_LAST == 1) total = precise_sqrt(total);
  STORE(OUTPUT, row.addresses[1], chunk_index, total);
}
