// GGUF's Q4_K. A block of 256 has float16 units for its scales and its minima, 12 bytes with six
// bits of scale and of minimum for each run, and 128 bytes in which two runs share each 32.

#include "kernels/quantised/formats/gguf.glsl"

struct Run {
  Bytes bytes;
  vec2 grid;
};

Run fetch_run(Weights weights, Index batch, Index output_number, Index first) {
  const uint64_t block = block_at(weights, output_number, first, 256, 144);
  const uint number = uint(first) / 32 % 8;
  Bytes bytes = load_bytes(block + 16 + number / 2 * 32);
  FOR(part, 2) bytes.words[part] >>= number % 2 * 4;
  const uvec4 head = load_words(block, 16);
  const uvec3 fields = head.yzw >> number % 4 * 8;
  const uvec2 steps = mix(uvec2(fields.z, fields.z >> 4) & 15 | fields.xy >> 2 & 48, fields.xy & 63,
                          bvec2(number < 4));
  return Run(bytes, unpackHalf2x16(head.x) * vec2(steps));
}

float weight_of(Run run, const int place) {
  return on_grid(word_with(run.bytes, place), place % 4 * 8, 4, run.grid.x, -run.grid.y);
}
