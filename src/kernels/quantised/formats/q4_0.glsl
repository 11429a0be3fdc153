// GGUF's Q4_0. A block has a float16 scale and 16 bytes, whose low nibbles are its first 16
// weights.

#include "kernels/quantised/formats/gguf.glsl"

struct Run {
  uvec4 words;
  float scale;
};

Run fetch_run(Weights weights, Index batch, Index output_number, Index first) {
  const uint64_t block = block_at(weights, output_number, first, 32, 18);
  return Run(load_even_words(block + 2), LOAD(f16, block, 0));
}

float weight_of(Run run, const int place) {
  return on_grid(run.words[place % 16 / 4], place % 4 * 8 + place / 16 * 4, 4, run.scale,
                 run.scale * -8);
}
