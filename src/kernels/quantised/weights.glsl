// A map function that expands a byte to its two 4-bit weights.

void map_expand_nibbles(Value byte, Value scale, Value offset, out Value weights[2]) {
  weights[0] = fma(Value((int(byte) >> 4) - 8), scale, offset);
  weights[1] = fma(Value((int(byte) & 15) - 8), scale, offset);
}
