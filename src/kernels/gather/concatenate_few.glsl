// Joins PIECES tensors of any strides along one dimension. Offsets count units of UNIT_BYTES.
//
// Threads follow the output. Each takes UNITS_PER_THREAD units and loads them all before it stores.
// The indexer gives the offset in the output, the place along the joined dimension, and the offset
// in each piece.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

DECLARE_INDEXER(Indexer, RANK, PIECES + 2)

struct Parameters {
  uint64_t address;
  uint64_t pieces[PIECES];  // Where each would have the output's first unit.
  Index starts[PIECES];
  Index units;
  Indexer indexer;
};
#include "gpu/compiler/parameters.glsl"

uint64_t unit_address(uint64_t base, Index unit) {
  return base + uint64_t(int64_t(unit) * UNIT_BYTES);
}

void main() {
  const Index first =
      Index(group_index()) * (WORKGROUP_SIZE * UNITS_PER_THREAD) + Index(gl_LocalInvocationIndex);
  Index targets[UNITS_PER_THREAD];
  uvec4 words[UNITS_PER_THREAD];
  [[unroll]] for (int slot = 0; slot < UNITS_PER_THREAD; ++slot) {
    Index offsets[PIECES + 2];
    locate(parameters.indexer, min(first + slot * WORKGROUP_SIZE, parameters.units - 1), offsets);
    uint64_t base = parameters.pieces[0];
    Index offset = offsets[2];
    [[unroll]] for (int piece = 1; piece < PIECES; ++piece) {
      const bool is_reached = offsets[1] >= parameters.starts[piece];
      base = is_reached ? parameters.pieces[piece] : base;
      offset = is_reached ? offsets[piece + 2] : offset;
    }
    words[slot] = load_words(unit_address(base, offset), UNIT_BYTES);
    targets[slot] = offsets[0];
  }
  [[unroll]] for (int slot = 0; slot < UNITS_PER_THREAD; ++slot) {
    if (first + slot * WORKGROUP_SIZE < parameters.units) {
      store_words(unit_address(parameters.address, targets[slot]), UNIT_BYTES, words[slot]);
    }
  }
}
