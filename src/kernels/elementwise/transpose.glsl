// Copies a batch of matrices whose input is dense down each column and whose output is dense along
// each row, converting INPUT to OUTPUT.
//
// A workgroup passes one TILE × TILE square through shared memory, so that both sides are
// coalesced.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

DECLARE_INDEXER(Batch, RANK, 2)

struct Parameters {
  uint64_t destination;
  uint64_t source;
  Index rows;
  Index columns;
  Index output_row_stride;
  Index input_column_stride;
  Divisor column_tiles;
  Divisor row_tiles;
  Batch batch;
};
#include "gpu/compiler/parameters.glsl"

#define LINES_PER_PASS (WORKGROUP_SIZE / TILE)
#define PASSES (TILE / LINES_PER_PASS)

// The odd width spreads a column over all banks.
shared VALUE_TYPE(INPUT) tile[TILE][TILE + 1];

void main() {
  Index position = Index(group_index());
  const Index first_column = peel(position, parameters.column_tiles) * TILE;
  const Index first_row = peel(position, parameters.row_tiles) * TILE;
  Index offsets[2];
  locate(parameters.batch, position, offsets);
  const int along = int(gl_LocalInvocationIndex % TILE);
  const int first_line = int(gl_LocalInvocationIndex / TILE);

  // Clamping in place of a test lets all the loads be in flight at once.
  const Index row = min(first_row + along, parameters.rows - 1);
  VALUE_TYPE(INPUT) values[PASSES];
  [[unroll]] for (int pass = 0; pass < PASSES; ++pass) {
    const Index column =
        min(first_column + first_line + pass * LINES_PER_PASS, parameters.columns - 1);
    values[pass] =
        LOAD(INPUT, parameters.source, offsets[1] + column * parameters.input_column_stride + row);
  }
  [[unroll]] for (int pass = 0; pass < PASSES; ++pass) {
    tile[first_line + pass * LINES_PER_PASS][along] = values[pass];
  }
  barrier();

  [[unroll]] for (int pass = 0; pass < PASSES; ++pass) {
    const int line = first_line + pass * LINES_PER_PASS;
    if (first_row + line < parameters.rows && first_column + along < parameters.columns) {
      STORE(OUTPUT, parameters.destination,
            offsets[0] + (first_row + line) * parameters.output_row_stride + first_column + along,
            tile[along][line]);
    }
  }
}
