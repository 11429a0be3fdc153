// Lays the rows of several pieces side by side. Lengths count units of UNIT_BYTES.
//
// Threads follow the output, so its stores are dense however narrow the pieces are. Each takes
// UNITS_PER_THREAD units and loads them all before it stores. There are at most PIECES pieces.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

struct Piece {
  uint64_t address;
  Index row_stride;
  Index first_column;
};

struct Parameters {
  Index units;
  Divisor columns;
  Index row_stride;
  int count;
  uint64_t address;
  Piece pieces[PIECES];
};
#include "gpu/compiler/parameters.glsl"

Piece piece_at(Index column) {
  int low = 0;
  for (int left = parameters.count; left > 1; left -= left / 2) {
    if (parameters.pieces[low + left / 2].first_column <= column) low += left / 2;
  }
  return parameters.pieces[low];
}

uint64_t unit_address(uint64_t base, Index unit) {
  return base + uint64_t(int64_t(unit) * UNIT_BYTES);
}

void main() {
  const Index first =
      Index(group_index()) * (WORKGROUP_SIZE * UNITS_PER_THREAD) + Index(gl_LocalInvocationIndex);
  Index targets[UNITS_PER_THREAD];
  uvec4 words[UNITS_PER_THREAD];
  [[unroll]] for (int slot = 0; slot < UNITS_PER_THREAD; ++slot) {
    Index row = min(first + slot * WORKGROUP_SIZE, parameters.units - 1);
    const Index column = peel(row, parameters.columns);
    const Piece piece = piece_at(column);
    const Index source = row * piece.row_stride + column - piece.first_column;
    words[slot] = load_words(unit_address(piece.address, source), UNIT_BYTES);
    targets[slot] = row * parameters.row_stride + column;
  }
  [[unroll]] for (int slot = 0; slot < UNITS_PER_THREAD; ++slot) {
    if (first + slot * WORKGROUP_SIZE < parameters.units) {
      store_words(unit_address(parameters.address, targets[slot]), UNIT_BYTES, words[slot]);
    }
  }
}
