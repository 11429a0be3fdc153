// What the formats share. kernels/gemm/packed.h says what each must declare.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/loops.glsl"
#include "kernels/glsl/types.glsl"

// field × scale + offset, for the unsigned field of `bits` bits at `first_bit`. The field is put
// into the fraction of a float, since GPUs convert integers at an eighth of the speed.
float on_grid(uint word, const int first_bit, const int bits, float scale, float offset) {
  const int move = 23 - bits - first_bit;
  const uint fraction = (word << max(move, 0) >> max(-move, 0)) & (1u << bits) - 1 << 23 - bits;
  // An instruction takes one constant, so the other must seem not to be one.
  const float whole = scale * float(1 << bits);
  return fma(uintBitsToFloat(fraction | OPAQUE(0x3f800000u)), whole, offset - whole);
}

// A run of one byte for each weight.
struct Bytes {
  uvec4 words[RUN > 1 ? 2 : 1];
};

Bytes load_bytes(uint64_t address) {
  Bytes bytes;
  FOR(part, bytes.words.length()) bytes.words[part] = load_words(address + 16 * part, min(RUN, 16));
  return bytes;
}

// The word that holds a byte, at bit 8 × (place % 4).
uint word_with(Bytes bytes, const int place) { return bytes.words[place / 16][place % 16 / 4]; }

float signed_byte(Bytes bytes, const int place, float scale) {
  return on_grid(word_with(bytes, place) ^ 0x80808080u, place % 4 * 8, 8, scale, scale * -128);
}
