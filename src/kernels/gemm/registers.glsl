// A gemm of any dtype on any device, with sums in registers.
//
// Each thread owns PART_M × PART_N of the tile, as runs of four lines that are spread over
// it so that neighbouring threads read neighbouring vectors of shared memory. UNROLLS trades
// compile time for speed. With PAIRS, float16 stays in 16 bits until it is multiplied.

#include "kernels/gemm/tiles.glsl"
#include "kernels/glsl/half_pairs.glsl"

#define VECTOR_int ivec4
#define VECTOR_int64_t i64vec4
#define VECTOR_float vec4
#define VECTOR_double dvec4
#define Vector PASTE(VECTOR_, Value)

#define THREADS_DOWN (TILE_0 / PART_M)
#define THREADS_ACROSS (TILE_1 / PART_N)
#define THREAD_ROW (gl_LocalInvocationIndex / THREADS_ACROSS)
#define THREAD_COLUMN (gl_LocalInvocationIndex % THREADS_ACROSS)

#if UNROLLS
#define MAY_UNROLL [[unroll]]
#else
#define MAY_UNROLL [[dont_unroll]]
#endif

Vector sums[PART_M][PART_N / 4];

// A row of shared memory has both factors. The spare vector spreads a chunk that runs along K over
// banks.
const uint kPitch = (TILE_0 + TILE_1) / 4 + 1;

#if PAIRS
// A row has two k, and a vector has them for two lines.
shared f16vec4 memory[STAGES * TILE_K / 2 * kPitch][2];
#define PAIR(run, line) ((line) % 2 == 0 ? run[(line) / 2].xy : run[(line) / 2].zw)

void stash_chunk(const int side, const bool along_k, uint stage, uint line, uint k, uvec4 words) {
  const uint run = (stage * TILE_K + k) / 2 * kPitch + side * (TILE_0 / 4) + line / 4;
  FOR(word, 2) {
    const f16vec2 pair = unpackFloat2x16(words[word]);
    FOR(place, 2) {
      if (along_k) {
        memory[run + word * kPitch][line / 2 % 2][line % 2 * 2 + place] = pair[place];
      } else {
        memory[run][word][place * 2 + k % 2] = pair[place];
      }
    }
  }
}

void multiply(uint stage) {
  MAY_UNROLL for (uint pair = 0; pair < TILE_K / 2; ++pair) {
    const uint start = (stage * TILE_K / 2 + pair) * kPitch;
    f16vec4 right[PART_N / 4][2];
    FOR(run, PART_N / 4)
      right[run] = memory[start + TILE_0 / 4 + run * THREADS_ACROSS + THREAD_COLUMN];
    FOR(down, PART_M / 4) {
      const f16vec4 left[2] = memory[start + down * THREADS_DOWN + THREAD_ROW];
      FOR(row, 4)
        FOR(run, PART_N / 4)
          FOR(column, 4) {
            sums[down * 4 + row][run][column] = add_pair(PAIR(left, row), PAIR(right[run], column),
                                                         sums[down * 4 + row][run][column]);
          }
    }
  }
}
#else
shared Vector memory[STAGES * TILE_K * kPitch];

void stash_values(const int side, const bool along_k, uint stage, uint line, uint k,
                  Value values[CHUNK]) {
  const uint vector = (stage * TILE_K + k) * kPitch + side * (TILE_0 / 4) + line / 4;
#if CHUNK == 4
  if (!along_k) {
    memory[vector] = Vector(values[0], values[1], values[2], values[3]);
    return;
  }
#endif
  FOR(component, CHUNK) {
    memory[vector + (along_k ? component * kPitch : 0)][line % 4 + (along_k ? 0 : component)] =
        values[component];
  }
}

void stash_chunk(const int side, const bool along_k, uint stage, uint line, uint k, uvec4 words) {
  Value values[CHUNK];
  FOR(component, CHUNK) values[component] = COMPONENT(FACTOR, words, component);
  stash_values(side, along_k, stage, line, k, values);
}

#ifdef PACKED_FORMAT
void stash_weights(uint stage, uint line, uint k, float values[CHUNK]) {
  stash_values(1, ALONG_K_1 != 0, stage, line, k, values);
}
#endif

void multiply(uint stage) {
  MAY_UNROLL for (uint k = 0; k < TILE_K; ++k) {
    const uint start = (stage * TILE_K + k) * kPitch;
    Vector right[PART_N / 4];
    [[unroll]] for (uint run = 0; run < PART_N / 4; ++run) {
      right[run] = memory[start + TILE_0 / 4 + run * THREADS_ACROSS + THREAD_COLUMN];
    }
    [[unroll]] for (uint down = 0; down < PART_M / 4; ++down) {
      const Vector left = memory[start + down * THREADS_DOWN + THREAD_ROW];
      [[unroll]] for (uint row = 0; row < 4; ++row) {
        [[unroll]] for (uint run = 0; run < PART_N / 4; ++run) {
#if IS_FLOAT(FACTOR)
          sums[down * 4 + row][run] = fma(Vector(left[row]), right[run], sums[down * 4 + row][run]);
#elif BYTE_QUADS
          FOR(column, 4) {
            sums[down * 4 + row][run][column] =
                add_product(left[row], right[run][column], sums[down * 4 + row][run][column]);
          }
#else
          sums[down * 4 + row][run] += left[row] * right[run];
#endif
        }
      }
    }
  }
}
#endif

void store_run(Index row, Index first_column, Vector run) {
  [[unroll]] for (int first = 0; first < 4; first += RESULT_WIDTH) {
    Value values[RESULT_WIDTH];
    [[unroll]] for (int component = 0; component < RESULT_WIDTH; ++component)
      values[component] = run[first + component];
    if (row < end_row && first_column + first < parameters.line_count_1) {
      store_result(parameters.result, result_batch, row, first_column + first, values);
    }
  }
}

void main() {
  if (!choose_tile()) return;
  [[unroll]] for (uint row = 0; row < PART_M; ++row) {
    [[unroll]] for (uint run = 0; run < PART_N / 4; ++run)
      sums[row][run] = Vector(0);
  }
  sum_over_k();

  // Shifting the rows up lets this loop stay rolled, and its code small, with sums in registers.
  MAY_UNROLL for (uint row = 0; row < PART_M; ++row) {
    [[unroll]] for (uint run = 0; run < PART_N / 4; ++run) {
      store_run(first_line_0 + Index((row / 4 * THREADS_DOWN + THREAD_ROW) * 4 + row % 4),
                first_line_1 + Index((run * THREADS_ACROSS + THREAD_COLUMN) * 4), sums[0][run]);
      [[unroll]] for (uint next = 1; next < PART_M; ++next)
        sums[next - 1][run] = sums[next][run];
    }
  }
}

#define EPILOGUE_WIDTH RESULT_WIDTH
#include "kernels/fusion/epilogue.glsl"
