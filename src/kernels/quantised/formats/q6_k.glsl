// GGUF's Q6_K. A block of 256 has 128 bytes with the weights' low four bits, 64 with their high
// two, a signed byte of scale for each 16 weights, and the scales' float16 unit.

#include "kernels/quantised/formats/gguf.glsl"

struct Run {
  Bytes bytes;
  vec2 scales;
};

Run fetch_run(Weights weights, Index batch, Index output_number, Index first) {
  const uint64_t block = block_at(weights, output_number, first, 256, 210);
  const uint number = uint(first) / 32 % 8;
  Bytes bytes = load_even_bytes(block + number / 4 * 64 + number % 2 * 32);
  const Bytes high = load_even_bytes(block + 128 + number / 4 * 32);
  FOR(part, 2) {
    bytes.words[part] = bytes.words[part] >> (number & 2) * 2 & 0x0f0f0f0fu |
                        (high.words[part] >> number % 4 * 2 & 0x03030303u) << 4;
  }
  const uvec4 steps = load_words(block + 192 + 2 * number, 2);
  return Run(bytes, LOAD(f16, block, 104) * vec2(COMPONENT(i8, steps, 0), COMPONENT(i8, steps, 1)));
}

float weight_of(Run run, const int place) {
  const float scale = run.scales[place / 16];
  return on_grid(word_with(run.bytes, place), place % 4 * 8, 6, scale, scale * -32);
}
