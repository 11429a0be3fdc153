// Multiplies ROWS rows by 4-bit weights in CUDA's order, or with no ROWS expands the weights.
//
// A workgroup takes eight outputs. Their weights come in spans of 32 threads' WORDS words. Thread t
// of a span has output t / 4, and its word w has four pairs of weights, whose depths in the span
// are 32 w + 8 pair + 2 (t % 4) and one more. The first is at bit 4 × pair, and the second 16
// above. With WHOLE_WORDS, all weights of a word are in one group.

#include "kernels/glsl/types.glsl"

struct Parameters {
  uint64_t result;  // Dense.
  uint64_t rows;
  uint64_t weights;
  uint64_t grids;  // A scale and an offset for each group and output.
  int64_t row_strides[2];
  int64_t grid_strides[3];
  uint outputs;
  uint depth;
  uint group;
};
#include "gpu/compiler/parameters.glsl"

#define FOR(name, count) [[unroll]] for (int name = 0; name < (count); ++name)

const uint kSpanThreads = 32;
const uint kSpanDepth = 32 * WORDS;

vec2 grid_at(uint output_number, uint depth) {
  const int64_t place = int64_t(depth / parameters.group) * parameters.grid_strides[0] +
                        output_number * parameters.grid_strides[1];
  return vec2(LOAD(ELEMENT, parameters.grids, place),
              LOAD(ELEMENT, parameters.grids, place + parameters.grid_strides[2]));
}

#if ROWS > 0
float sums[ROWS];
shared float shares[ROWS][WORKGROUP_SIZE];
#endif

void use_weight(uint output_number, uint depth, float weight) {
#if ROWS > 0
  FOR(row, ROWS) {
    const int64_t place = row * parameters.row_strides[0] + depth * parameters.row_strides[1];
    sums[row] = fma(LOAD(ELEMENT, parameters.rows, place), weight, sums[row]);
  }
#else
  STORE(ELEMENT, parameters.result, int64_t(output_number) * parameters.depth + depth, weight);
#endif
}

void main() {
  const uint thread = gl_LocalInvocationIndex;
  const uint output_number = group_index() * 8 + thread % kSpanThreads / 4;
  const uint spans = parameters.depth / kSpanDepth;
#if ROWS > 0
  FOR(row, ROWS) sums[row] = 0;
#endif
  for (uint span = thread / kSpanThreads; span < spans; span += WORKGROUP_SIZE / kSpanThreads) {
    const int64_t place =
        (int64_t(group_index()) * spans + span) * kSpanThreads + thread % kSpanThreads;
    uint words[WORDS];
    FOR(word, WORDS) words[word] = uint(LOAD(i32, parameters.weights, place * WORDS + word));
    FOR(word, WORDS) {
      vec2 grid;
      FOR(pair, 4) {
        const uint depth = span * kSpanDepth + 32 * word + 8 * pair + 2 * (thread % 4);
        if (pair == 0 || WHOLE_WORDS == 0) grid = grid_at(output_number, depth);
        FOR(side, 2) {
          const int nibble = int(words[word] >> 4 * pair + 16 * side & 15);
          use_weight(output_number, depth + side, fma(float(nibble - 8), grid.x, grid.y));
        }
      }
    }
  }

#if ROWS > 0
  FOR(row, ROWS) shares[row][thread] = sums[row];
  barrier();
  if (thread >= 8 * ROWS) return;
  float total = 0;
  for (uint first = thread % 8 * 4; first < WORKGROUP_SIZE; first += kSpanThreads) {
    FOR(quarter, 4) total += shares[thread / 8][first + quarter];
  }
  STORE(ELEMENT, parameters.result,
        int64_t(thread / 8) * parameters.outputs + group_index() * 8 + thread % 8, total);
#endif
}
