// A gemm on cooperative matrices, summed in float32.
//
// Each subgroup owns PART_M × PART_N of the tile. A factor keeps its own orientation in
// shared memory, and the matrix load transposes it if need be. A float32 factor is stashed as two
// planes of bfloat16, a high and a low part, and the product of the two low parts is left out.
// With STORES_DOWN, the result's neighbouring vectors are in neighbouring rows.

#include "kernels/glsl/matrices.glsl"

#include "kernels/gemm/tiles.glsl"

#define DOWN (PART_M / MATRIX_M)
#define ACROSS (PART_N / MATRIX_N)

#define PLANES (SIZE(FACTOR) / 2)

// In vectors of 8 elements. The spare one in each pitch spreads a matrix's lines over all banks.
#define PITCH(along_k, lines) (((along_k) ? TILE_K : (lines)) / 8 + 1)
#define EXTENT(along_k, lines) (((along_k) ? (lines) : TILE_K) * PITCH(along_k, lines))
const uint kPitches[2] = {PITCH(ALONG_K_0 != 0, TILE_0), PITCH(ALONG_K_1 != 0, TILE_1)};
const uint kLeftVectors = EXTENT(ALONG_K_0 != 0, TILE_0);
const uint kPlaneVectors = kLeftVectors + EXTENT(ALONG_K_1 != 0, TILE_1);
const uint kStageVectors = PLANES * kPlaneVectors;

// Sums leave through the same memory, one row of matrices from each subgroup at a time.
const uint kStripPitch = PART_N / 4 + 1;
const uint kStripVectors = MATRIX_M * kStripPitch;

shared uvec4 memory[max(STAGES * kStageVectors, SUBGROUPS* kStripVectors)];

Sums sums[DOWN][ACROSS];

uint part_row() { return gl_SubgroupID / (TILE_1 / PART_N) * PART_M; }
uint part_column() { return gl_SubgroupID % (TILE_1 / PART_N) * PART_N; }

uint vector_at(const int side, const bool along_k, uint stage, uint line, uint k) {
  return stage * kStageVectors + side * kLeftVectors +
         (along_k ? line * kPitches[side] + k / 8 : k * kPitches[side] + line / 8);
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

void stash_chunk(const int side, const bool along_k, uint stage, uint line, uint k, uvec4 words) {
  const uint vector = vector_at(side, along_k, stage, line, k);
#if PLANES == 1
  memory[vector] = words;
#else
  const uint first_word = (along_k ? k : line) / 2 & 2;
  [[unroll]] for (uint pair = 0; pair < 2; ++pair) {
    const uvec2 parts =
        split_float(words[2 * pair]) >> 16 | split_float(words[2 * pair + 1]) & 0xffff0000u;
    memory[vector][first_word + pair] = parts.x;
    memory[vector + kPlaneVectors][first_word + pair] = parts.y;
  }
#endif
}

#ifdef PACKED_FORMAT
void stash_weights(uint stage, uint line, uint k, float values[CHUNK]) {
  uvec4 words;
  FOR(word, 4) words[word] = pack_elements(vec2(values[2 * word], values[2 * word + 1]));
  memory[vector_at(1, ALONG_K_1 != 0, stage, line, k)] = words;
}
#endif

void multiply(uint stage) {
  const int left_layout = ALONG_K_0 != 0 ? ROW_MAJOR : COLUMN_MAJOR;
  const int right_layout = ALONG_K_1 != 0 ? COLUMN_MAJOR : ROW_MAJOR;
  const uint left_start = vector_at(0, ALONG_K_0 != 0, stage, part_row(), 0);
  const uint right_start = vector_at(1, ALONG_K_1 != 0, stage, part_column(), 0) - kLeftVectors;
  [[unroll]] for (uint k = 0; k < TILE_K; k += MATRIX_K) {
    Right right[ACROSS][PLANES];
    [[unroll]] for (uint across = 0; across < ACROSS; ++across) {
      const uint vector = vector_at(1, ALONG_K_1 != 0, 0, across * MATRIX_N, k);
      [[unroll]] for (uint plane = 0; plane < PLANES; ++plane) {
        LOAD_RIGHT(right[across][plane], memory, right_start + vector + plane * kPlaneVectors,
                   kPitches[1], right_layout);
      }
    }
    [[unroll]] for (uint down = 0; down < DOWN; ++down) {
      const uint vector = vector_at(0, ALONG_K_0 != 0, 0, down * MATRIX_M, k);
      [[unroll]] for (uint plane = 0; plane < PLANES; ++plane) {
        Left left;
        LOAD_LEFT(left, memory, left_start + vector + plane * kPlaneVectors, kPitches[0],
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
  const uint row_vectors = PART_N / RESULT_WIDTH;
  const uint vectors = MATRIX_M * row_vectors;
  const uint kTogether = clamp(vectors / SUBGROUP_SIZE, 1, 4);
#if RESULT_WIDTH >= 4
  [[unroll]]
#endif
  for (uint first = 0; first < vectors; first += kTogether * SUBGROUP_SIZE) {
    Finished finished[kTogether];
    bool is_stored[kTogether];
    [[unroll]] for (uint slot = 0; slot < kTogether; ++slot) {
      const uint place = first + slot * SUBGROUP_SIZE + gl_SubgroupInvocationID;
      const uint row = (STORES_DOWN != 0 ? place : place / row_vectors) % MATRIX_M;
      const uint column =
          (STORES_DOWN != 0 ? place / MATRIX_M : place) % row_vectors * RESULT_WIDTH;
      const Index result_row = first_row + Index(row);
      const Index result_column = first_line_1 + Index(part_column() + column);
      is_stored[slot] = all(bvec3(vectors % SUBGROUP_SIZE == 0 || place < vectors,
                                  result_row < end_row, result_column < parameters.line_count_1));
      float values[RESULT_WIDTH];
      read_sums(values, strip + row * kStripPitch, column);
      finished[slot] = finish_result(
          parameters.result, result_batch, min(result_row, parameters.line_count_0 - 1),
          min(result_column, parameters.line_count_1 - RESULT_WIDTH), values);
    }
    [[unroll]] for (uint slot = 0; slot < kTogether; ++slot) {
      if (is_stored[slot]) store_finished(parameters.result, finished[slot]);
    }
  }
}

void main() {
  if (!choose_tile()) return;
  [[unroll]] for (uint down = 0; down < DOWN; ++down) {
    [[unroll]] for (uint across = 0; across < ACROSS; ++across) { sums[down][across] = sums_of(0); }
  }
  sum_over_k();
#if STAGES > 1
  barrier();
#endif

  // With long epilogues a compiler may leave this loop rolled. Shifting the sums up, in place of
  // indexing them, keeps them in registers even then.
  const uint strip = gl_SubgroupID * kStripVectors;
  [[unroll]] for (uint down = 0; down < DOWN; ++down) {
    [[unroll]] for (uint across = 0; across < ACROSS; ++across) {
      STORE_SUMS(sums[0][across], memory, strip + across * (MATRIX_N / 4), kStripPitch, ROW_MAJOR);
      [[unroll]] for (uint next = 1; next < DOWN; ++next)
        sums[next - 1][across] = sums[next][across];
    }
    subgroupBarrier();
    store_strip(strip, first_line_0 + Index(part_row() + down * MATRIX_M));
    subgroupBarrier();
  }
}

#define EPILOGUE_WIDTH RESULT_WIDTH
#include "kernels/fusion/epilogue.glsl"
