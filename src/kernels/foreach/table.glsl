// Many dense tensors, worked on by one launch. The kernel half of table.h.
//
// A row has COLUMNS tensors of the dtype COMMON, and each workgroup takes CHUNK elements of one
// row. Included after the kernel declares `struct Settings`, which begins with a 64-bit member.

#define Value VALUE_TYPE(COMMON)
#include "kernels/elementwise/functions/floating.glsl"

#define VECTOR_WIDTH WIDEST_VECTOR(COMMON)

struct Row {
  uint64_t addresses[COLUMNS];
  int64_t count;
  uint64_t scalar;
  uint first_group;
  uint is_aligned;
};

struct Parameters {
  Settings settings;
  uint row_count;
  Row rows[128];
};
#include "gpu/compiler/parameters.glsl"

Row row;
uint chunk_index;
int chunk_length;

void find_chunk() {
  uint index = 0;
  for (uint step = 64; step > 0; step >>= 1) {
    const uint next = min(index + step, parameters.row_count - 1);
    if (parameters.rows[next].first_group <= group_index()) index = next;
  }
  row = parameters.rows[index];
  chunk_index = group_index() - row.first_group;
  chunk_length = int(min(row.count - int64_t(chunk_index) * CHUNK, CHUNK));
}

Value row_scalar() { return FROM_BITS(COMMON, row.scalar); }

#define FOR_EACH_VECTOR(position)                                                           \
  for (int position = int(gl_LocalInvocationIndex) * VECTOR_WIDTH; position < chunk_length; \
       position += WORKGROUP_SIZE * VECTOR_WIDTH)

uint64_t vector_address(const int column, int position) {
  return ADDRESS(COMMON, row.addresses[column], int64_t(chunk_index) * CHUNK + position);
}

bool is_whole_vector(int position) {
  return row.is_aligned != 0 && position + VECTOR_WIDTH <= chunk_length;
}

// Components past the end of the row are zero.
uvec4 load_vector(const int column, int position) {
  const uint64_t address = vector_address(column, position);
  if (is_whole_vector(position)) return load_words(address, 16);
  uvec4 words = uvec4(0);
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
    if (position + component < chunk_length) {
      insert_bits(words, component, SIZE(COMMON), LOAD_VECTOR(COMMON, 1, address, component).xy);
    }
  }
  return words;
}

void store_vector(const int column, int position, uvec4 words) {
  const uint64_t address = vector_address(column, position);
  if (is_whole_vector(position)) {
    store_words(address, 16, words);
    return;
  }
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
    if (position + component < chunk_length)
      STORE(COMMON, address, component, COMPONENT(COMMON, words, component));
  }
}
