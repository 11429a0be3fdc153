// What GGUF's formats share: each output is a row of blocks.

#include "kernels/quantised/formats/fields.glsl"

struct Weights {
  uint64_t address;
  int64_t row_bytes;
};

uint64_t block_at(Weights weights, Index output_number, Index first, const int block_weights,
                  const int block_bytes) {
  return weights.address + output_number * weights.row_bytes +
         Unsigned(first) / block_weights * block_bytes;
}

// 16 bytes at an even address. It reads only the words that hold some of them.
uvec4 load_even_words(uint64_t address) {
  const uint shift = uint(address) % 4 * 8;
  const uint64_t start = address & ~3ul;
  uvec4 words;
  FOR(word, 4) words[word] = load_words(start + 4 * word, 4).x;
  const uint last = load_words(start + (shift != 0 ? 16 : 12), 4).x;
  return shift != 0 ? words >> 16 | uvec4(words.yzw, last) << 16 : words;
}

Bytes load_even_bytes(uint64_t address) {
  return Bytes(uvec4[2](load_even_words(address), load_even_words(address + 16)));
}
