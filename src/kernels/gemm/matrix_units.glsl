// A contraction on cooperative matrices, summed in float32.
//
// Each subgroup owns PART_ROWS × PART_COLUMNS of the tile. A factor keeps its own orientation in
// shared memory, and the matrix load transposes it if need be. A float32 factor is stashed as two
// planes of bfloat16, a high and a low part, and the product of the two low parts is left out.
// With STORES_DOWN, the result's neighbouring packets are in neighbouring rows.

#include "kernels/glsl/matrices.glsl"

#include "kernels/gemm/tiles.glsl"

#define DOWN (PART_ROWS / MATRIX_ROWS)
#define ACROSS (PART_COLUMNS / MATRIX_COLUMNS)

#define PLANES (SIZE(FACTOR) / 2)

// In packets of 8 elements. The spare one in each pitch spreads a matrix's lines over all banks.
#define PITCH(along_depth, lines) (((along_depth) ? TILE_DEPTH : (lines)) / 8 + 1)
#define EXTENT(along_depth, lines) (((along_depth) ? (lines) : TILE_DEPTH) * PITCH(along_depth, lines))
const uint kPitches[2] = {PITCH(ALONG_DEPTH_0 != 0, TILE_0), PITCH(ALONG_DEPTH_1 != 0, TILE_1)};
const uint kLeftPackets = EXTENT(ALONG_DEPTH_0 != 0, TILE_0);
const uint kPlanePackets = kLeftPackets + EXTENT(ALONG_DEPTH_1 != 0, TILE_1);
const uint kStagePackets = PLANES * kPlanePackets;

// Sums leave through the same memory, one row of matrices from each subgroup at a time.
const uint kStripPitch = PART_COLUMNS / 4 + 1;
const uint kStripPackets = MATRIX_ROWS * kStripPitch;

shared uvec4 memory[max(STAGES * kStagePackets, SUBGROUPS * kStripPackets)];

Sums sums[DOWN][ACROSS];

uint part_row() { return gl_SubgroupID / (TILE_1 / PART_COLUMNS) * PART_ROWS; }
uint part_column() { return gl_SubgroupID % (TILE_1 / PART_COLUMNS) * PART_COLUMNS; }

uint packet_at(const int side, const bool along_depth, uint stage, uint line, uint depth) {
  return stage * kStagePackets + side * kLeftPackets +
         (along_depth ? line * kPitches[side] + depth / 8
                      : depth * kPitches[side] + line / 8);
}

// The high and the low part, each in the upper half of a word. An infinity goes in the low part, so
// that it never meets the other factor's low part, which may be zero or have the other sign.
uvec2 split_float(uint bits) {
  const uint magnitude = bits & 0x7fffffffu;
  if (magnitude >= 0x7f800000u) {
    return uvec2(bits & 0x80000000u | 0x3f800000u, magnitude > 0x7f800000u ? 0x7fc00000u : bits);
  }
  const uint high = bits + (magnitude < 0x7f7f0000u ? 0x8000u : 0) & 0xffff0000u;
  return uvec2(high, floatBitsToUint(uintBitsToFloat(bits) - uintBitsToFloat(high)) + 0x8000u);
}

void stash_chunk(const int side, const bool along_depth, uint stage, uint line, uint depth,
                 uvec4 words) {
  const uint packet = packet_at(side, along_depth, stage, line, depth);
#if PLANES == 1
  memory[packet] = words;
#else
  const uint first_word = (along_depth ? depth : line) / 2 & 2;
  [[unroll]] for (uint pair = 0; pair < 2; ++pair) {
    const uvec2 parts = split_float(words[2 * pair]) >> 16 | split_float(words[2 * pair + 1]) & 0xffff0000u;
    memory[packet][first_word + pair] = parts.x;
    memory[packet + kPlanePackets][first_word + pair] = parts.y;
  }
#endif
}

void multiply(uint stage) {
  const int left_layout = ALONG_DEPTH_0 != 0 ? ROW_MAJOR : COLUMN_MAJOR;
  const int right_layout = ALONG_DEPTH_1 != 0 ? COLUMN_MAJOR : ROW_MAJOR;
  const uint left_start = packet_at(0, ALONG_DEPTH_0 != 0, stage, part_row(), 0);
  const uint right_start = packet_at(1, ALONG_DEPTH_1 != 0, stage, part_column(), 0) - kLeftPackets;
  [[unroll]] for (uint depth = 0; depth < TILE_DEPTH; depth += MATRIX_DEPTH) {
    Right right[ACROSS][PLANES];
    [[unroll]] for (uint across = 0; across < ACROSS; ++across) {
      const uint packet = packet_at(1, ALONG_DEPTH_1 != 0, 0, across * MATRIX_COLUMNS, depth);
      [[unroll]] for (uint plane = 0; plane < PLANES; ++plane) {
        LOAD_RIGHT(right[across][plane], memory, right_start + packet + plane * kPlanePackets,
                    kPitches[1], right_layout);
      }
    }
    [[unroll]] for (uint down = 0; down < DOWN; ++down) {
      const uint packet = packet_at(0, ALONG_DEPTH_0 != 0, 0, down * MATRIX_ROWS, depth);
      [[unroll]] for (uint plane = 0; plane < PLANES; ++plane) {
        Left left;
        LOAD_LEFT(left, memory, left_start + packet + plane * kPlanePackets, kPitches[0],
                    left_layout);
        [[unroll]] for (uint other = 0; other < PLANES; ++other) {
          if (plane + other == PLANES) continue;
          [[unroll]] for (uint across = 0; across < ACROSS; ++across) {
            sums[down][across] = multiply_matrices(left, right[across][other], sums[down][across]);
          }
        }
      }
    }
  }
}

#include "kernels/gemm/strips.glsl"

// Places beyond the result finish a copy of its last row or column, and skip only the store.
void store_strip(uint strip, Index first_row) {
  const uint row_packets = PART_COLUMNS / RESULT_LANES;
  const uint packets = MATRIX_ROWS * row_packets;
  const uint kTogether = clamp(packets / SUBGROUP_SIZE, 1, 4);
#if RESULT_LANES >= 4
  [[unroll]]
#endif
  for (uint first = 0; first < packets; first += kTogether * SUBGROUP_SIZE) {
    Finished finished[kTogether];
    bool is_stored[kTogether];
    [[unroll]] for (uint slot = 0; slot < kTogether; ++slot) {
      const uint place = first + slot * SUBGROUP_SIZE + gl_SubgroupInvocationID;
      const uint row = (STORES_DOWN != 0 ? place : place / row_packets) % MATRIX_ROWS;
      const uint column = (STORES_DOWN != 0 ? place / MATRIX_ROWS : place) % row_packets * RESULT_LANES;
      const Index result_row = first_row + Index(row);
      const Index result_column = first_line_1 + Index(part_column() + column);
      is_stored[slot] = all(bvec3(packets % SUBGROUP_SIZE == 0 || place < packets,
                                  result_row < parameters.line_count_0,
                                  result_column < parameters.line_count_1));
      float values[RESULT_LANES];
      read_sums(values, strip + row * kStripPitch, column);
      finished[slot] = finish_result(parameters.result, result_batch,
                                     min(result_row, parameters.line_count_0 - 1),
                                     min(result_column, parameters.line_count_1 - RESULT_LANES), values);
    }
    [[unroll]] for (uint slot = 0; slot < kTogether; ++slot) {
      if (is_stored[slot]) store_finished(parameters.result, finished[slot]);
    }
  }
}

void main() {
  if (!choose_tile()) return;
  [[unroll]] for (uint down = 0; down < DOWN; ++down) {
    [[unroll]] for (uint across = 0; across < ACROSS; ++across) {
      sums[down][across] = sums_of(0);
    }
  }
  sum_over_depth();
#if STAGES > 1
  barrier();
#endif

  // With long followers a compiler may leave this loop rolled. Shifting the sums up, in place of
  // indexing them, keeps them in registers even then.
  const uint strip = gl_SubgroupID * kStripPackets;
  [[unroll]] for (uint down = 0; down < DOWN; ++down) {
    [[unroll]] for (uint across = 0; across < ACROSS; ++across) {
      STORE_SUMS(sums[0][across], memory, strip + across * (MATRIX_COLUMNS / 4), kStripPitch,
                   ROW_MAJOR);
      [[unroll]] for (uint next = 1; next < DOWN; ++next) sums[next - 1][across] = sums[next][across];
    }
    subgroupBarrier();
    store_strip(strip, first_line_0 + Index(part_row() + down * MATRIX_ROWS));
    subgroupBarrier();
  }
}

#define FOLLOWED_LANES RESULT_LANES
#include "kernels/elementwise/epilogue.glsl"
