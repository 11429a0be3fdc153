// A contraction of 16-bit floats on cooperative matrices, summed in float32.
//
// Each subgroup owns PART_ROWS × PART_COLUMNS of the tile. A factor keeps its own orientation in
// shared memory, and the matrix load transposes it if need be.

#include "kernels/glsl/matrices.glsl"

#define CHUNK 8
#include "kernels/contraction/tiles.glsl"

#define DOWN (PART_ROWS / MATRIX_ROWS)
#define ACROSS (PART_COLUMNS / MATRIX_COLUMNS)

// In chunks. The spare one in each pitch spreads a matrix's lines over all banks.
#define PITCH(along_depth, lines) (((along_depth) ? TILE_DEPTH : (lines)) / CHUNK + 1)
#define EXTENT(along_depth, lines) (((along_depth) ? (lines) : TILE_DEPTH) * PITCH(along_depth, lines))
const uint kPitches[2] = {PITCH(ALONG_DEPTH_0 != 0, TILE_0), PITCH(ALONG_DEPTH_1 != 0, TILE_1)};
const uint kLeftChunks = EXTENT(ALONG_DEPTH_0 != 0, TILE_0);
const uint kStageChunks = kLeftChunks + EXTENT(ALONG_DEPTH_1 != 0, TILE_1);

// Sums leave through the same memory, one row of matrices from each subgroup at a time.
const uint kStripPitch = PART_COLUMNS / 4 + 1;
const uint kStripChunks = MATRIX_ROWS * kStripPitch;

shared uvec4 memory[max(STAGES * kStageChunks, SUBGROUPS * kStripChunks)];

Sums sums[DOWN][ACROSS];

uint part_row() { return gl_SubgroupID / (TILE_1 / PART_COLUMNS) * PART_ROWS; }
uint part_column() { return gl_SubgroupID % (TILE_1 / PART_COLUMNS) * PART_COLUMNS; }

uint chunk_at(const int side, const bool along_depth, uint stage, uint line, uint depth) {
  return stage * kStageChunks + side * kLeftChunks +
         (along_depth ? line * kPitches[side] + depth / CHUNK
                      : depth * kPitches[side] + line / CHUNK);
}

void stash_chunk(const int side, const bool along_depth, uint stage, uint line, uint depth,
                 uvec4 words) {
  memory[chunk_at(side, along_depth, stage, line, depth)] = words;
}

void multiply(uint stage) {
  const int left_layout = ALONG_DEPTH_0 != 0 ? ROW_MAJOR : COLUMN_MAJOR;
  const int right_layout = ALONG_DEPTH_1 != 0 ? COLUMN_MAJOR : ROW_MAJOR;
  const uint left_start = chunk_at(0, ALONG_DEPTH_0 != 0, stage, part_row(), 0);
  const uint right_start = chunk_at(1, ALONG_DEPTH_1 != 0, stage, part_column(), 0) - kLeftChunks;
  [[unroll]] for (uint depth = 0; depth < TILE_DEPTH; depth += MATRIX_DEPTH) {
    Right right[ACROSS];
    [[unroll]] for (uint across = 0; across < ACROSS; ++across) {
      const uint chunk = chunk_at(1, ALONG_DEPTH_1 != 0, 0, across * MATRIX_COLUMNS, depth);
      coopMatLoad(right[across], memory, right_start + chunk, kPitches[1], right_layout);
    }
    [[unroll]] for (uint down = 0; down < DOWN; ++down) {
      Left left;
      const uint chunk = chunk_at(0, ALONG_DEPTH_0 != 0, 0, down * MATRIX_ROWS, depth);
      coopMatLoad(left, memory, left_start + chunk, kPitches[0], left_layout);
      [[unroll]] for (uint across = 0; across < ACROSS; ++across) {
        sums[down][across] = coopMatMulAdd(left, right[across], sums[down][across]);
      }
    }
  }
}

void store_strip(uint strip, Index first_row) {
  const uint row_packets = PART_COLUMNS / RESULT_LANES;
  const uint packets = MATRIX_ROWS * row_packets;
#if RESULT_LANES >= 4
  [[unroll]]
#endif
  for (uint first = 0; first < packets; first += SUBGROUP_SIZE) {
    const uint row = (first + gl_SubgroupInvocationID) / row_packets;
    const uint column = (first + gl_SubgroupInvocationID) % row_packets * RESULT_LANES;
    const Index result_row = first_row + Index(row);
    const Index result_column = first_line_1 + Index(part_column() + column);
    if ((packets % SUBGROUP_SIZE == 0 || row < MATRIX_ROWS) &&
        result_row < parameters.line_count_0 && result_column < parameters.line_count_1) {
      const uint chunk = strip + row * kStripPitch + column / 4;
      float values[RESULT_LANES];
#if RESULT_LANES >= 4
      [[unroll]] for (uint quad = 0; quad < RESULT_LANES / 4; ++quad) {
        const vec4 four = uintBitsToFloat(memory[chunk + quad]);
        [[unroll]] for (uint lane = 0; lane < 4; ++lane) values[quad * 4 + lane] = four[lane];
      }
#else
      [[unroll]] for (uint lane = 0; lane < RESULT_LANES; ++lane) {
        values[lane] = uintBitsToFloat(memory[chunk][column % 4 + lane]);
      }
#endif
      store_result(parameters.result, result_batch, result_row, result_column, values);
    }
  }
}

void main() {
  if (!choose_tile()) return;
  [[unroll]] for (uint down = 0; down < DOWN; ++down) {
    [[unroll]] for (uint across = 0; across < ACROSS; ++across) {
      sums[down][across] = Sums(0);
    }
  }
  sum_over_depth();
#if STAGES > 1
  barrier();
#endif

  const uint strip = gl_SubgroupID * kStripChunks;
  [[unroll]] for (uint down = 0; down < DOWN; ++down) {
    [[unroll]] for (uint across = 0; across < ACROSS; ++across) {
      coopMatStore(sums[down][across], memory, strip + across * (MATRIX_COLUMNS / 4), kStripPitch,
                   ROW_MAJOR);
    }
    subgroupBarrier();
    store_strip(strip, first_line_0 + Index(part_row() + down * MATRIX_ROWS));
    subgroupBarrier();
  }
}
