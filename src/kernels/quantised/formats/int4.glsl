// PyTorch's int4 weights in CUDA's order. A weight is (nibble - 8) × scale + offset, with a grid of
// those two, of the dtype GRID, for each output and group of inputs.
//
// Eight outputs are stored together, in blocks of WORDS runs of 32 inputs. A block has four rows of
// WORDS words for each output. Word w of row r has four pairs of weights, whose places in run w are
// 8 × pair + 2 r and one more. The first is at bit 4 × pair, and the second 16 above.

#include "kernels/quantised/formats/fields.glsl"

struct Weights {
  uint64_t address;
  uint64_t grids;  // Contiguous (group, output, 2).
  Index blocks;    // For eight outputs.
  Index outputs;
  Divisor group;
  Index padding;
};

struct Run {
  uvec4 words;
  uvec4 grid;
};

Run fetch_run(Weights weights, Index batch, Index output_number, Index first) {
  const Unsigned number = Unsigned(first) / 32;
  const Unsigned block = Unsigned((output_number >> 3) * weights.blocks) + number / WORDS;
  const uint64_t address =
      ADDRESS(i32, weights.address,
              (block * 32 + Unsigned(output_number & 7) * 4) * WORDS + number % WORDS);
  Run run;
#if RUN > 1
  FOR(row, 4) run.words[row] = load_words(address + row * WORDS * 4, 4).x;
#else
  const uint place = uint(first) % 32;
  run.words = load_words(address + place % 8 / 2 * WORDS * 4, 4) >> place / 8 * 4 + place % 2 * 16;
#endif
  run.grid = LOAD_VECTOR(GRID, 2, weights.grids,
                         (quotient(first, weights.group) * weights.outputs + output_number) * 2);
  return run;
}

float weight_of(Run run, const int place) {
  const float scale = COMPONENT(GRID, run.grid, 0);
  return on_grid(run.words[place % 8 / 2], place / 8 * 4 + place % 2 * 16, 4, scale,
                 fma(scale, -8, COMPONENT(GRID, run.grid, 1)));
}
