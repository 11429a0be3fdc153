// A map function that packs four bytes of two weights each into a word of formats/int4.glsl.

Value spread_nibbles(Value byte) { return byte >> 4 | (byte & 15) << 16; }

Value map_pack_nibbles(Value first, Value second, Value third, Value fourth) {
  return spread_nibbles(first) | spread_nibbles(second) << 4 | spread_nibbles(third) << 8 |
         spread_nibbles(fourth) << 12;
}
