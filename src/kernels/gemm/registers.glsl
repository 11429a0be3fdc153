// A contraction of any dtype on any device, with sums in registers.
//
// Each thread owns PART_ROWS × PART_COLUMNS of the tile, as runs of four lines that are spread over
// it so that neighbouring threads read neighbouring vectors of shared memory. UNROLLS trades compile
// time for speed.

#include "kernels/gemm/tiles.glsl"

#define VECTOR_int ivec4
#define VECTOR_int64_t i64vec4
#define VECTOR_float vec4
#define VECTOR_double dvec4
#define Vector PASTE(VECTOR_, Value)

#define THREADS_DOWN (TILE_0 / PART_ROWS)
#define THREADS_ACROSS (TILE_1 / PART_COLUMNS)
#define THREAD_ROW (gl_LocalInvocationIndex / THREADS_ACROSS)
#define THREAD_COLUMN (gl_LocalInvocationIndex % THREADS_ACROSS)

// One depth of both factors. The spare vector spreads a chunk that runs along the depth over banks.
const uint kPitch = (TILE_0 + TILE_1) / 4 + 1;
shared Vector memory[STAGES * TILE_DEPTH * kPitch];

Vector sums[PART_ROWS][PART_COLUMNS / 4];

void stash_chunk(const int side, const bool along_depth, uint stage, uint line, uint depth,
                 uvec4 words) {
  const uint vector = (stage * TILE_DEPTH + depth) * kPitch + side * (TILE_0 / 4) + line / 4;
#if CHUNK == 4
  if (!along_depth) {
    memory[vector] = Vector(LANE(FACTOR, words, 0), LANE(FACTOR, words, 1), LANE(FACTOR, words, 2),
                            LANE(FACTOR, words, 3));
    return;
  }
#endif
  [[unroll]] for (uint lane = 0; lane < CHUNK; ++lane) {
    memory[vector + (along_depth ? lane * kPitch : 0)][line % 4 + (along_depth ? 0 : lane)] =
        LANE(FACTOR, words, lane);
  }
}

void multiply(uint stage) {
#if UNROLLS
  [[unroll]]
#else
  [[dont_unroll]]
#endif
  for (uint depth = 0; depth < TILE_DEPTH; ++depth) {
    const uint start = (stage * TILE_DEPTH + depth) * kPitch;
    Vector right[PART_COLUMNS / 4];
    [[unroll]] for (uint run = 0; run < PART_COLUMNS / 4; ++run) {
      right[run] = memory[start + TILE_0 / 4 + run * THREADS_ACROSS + THREAD_COLUMN];
    }
    [[unroll]] for (uint down = 0; down < PART_ROWS / 4; ++down) {
      const Vector left = memory[start + down * THREADS_DOWN + THREAD_ROW];
      [[unroll]] for (uint row = 0; row < 4; ++row) {
        [[unroll]] for (uint run = 0; run < PART_COLUMNS / 4; ++run) {
#if IS_FLOAT(FACTOR)
          sums[down * 4 + row][run] = fma(Vector(left[row]), right[run], sums[down * 4 + row][run]);
#else
          sums[down * 4 + row][run] += left[row] * right[run];
#endif
        }
      }
    }
  }
}

void store_run(Index row, Index first_column, Vector run) {
  [[unroll]] for (int first = 0; first < 4; first += RESULT_LANES) {
    Value values[RESULT_LANES];
    [[unroll]] for (int lane = 0; lane < RESULT_LANES; ++lane) values[lane] = run[first + lane];
    if (row < parameters.line_count_0 && first_column + first < parameters.line_count_1) {
      store_result(parameters.result, result_batch, row, first_column + first, values);
    }
  }
}

void main() {
  if (!choose_tile()) return;
  [[unroll]] for (uint row = 0; row < PART_ROWS; ++row) {
    [[unroll]] for (uint run = 0; run < PART_COLUMNS / 4; ++run) sums[row][run] = Vector(0);
  }
  sum_over_depth();

  // Shifting the rows up lets this loop stay rolled, and its code small, with sums in registers.
#if UNROLLS
  [[unroll]]
#else
  [[dont_unroll]]
#endif
  for (uint row = 0; row < PART_ROWS; ++row) {
    [[unroll]] for (uint run = 0; run < PART_COLUMNS / 4; ++run) {
      store_run(first_line_0 + Index((row / 4 * THREADS_DOWN + THREAD_ROW) * 4 + row % 4),
                first_line_1 + Index((run * THREADS_ACROSS + THREAD_COLUMN) * 4), sums[0][run]);
      [[unroll]] for (uint next = 1; next < PART_ROWS; ++next) sums[next - 1][run] = sums[next][run];
    }
  }
}

#define FOLLOWED_LANES RESULT_LANES
#include "kernels/elementwise/epilogue.glsl"
