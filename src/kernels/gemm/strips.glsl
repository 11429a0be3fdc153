// Reads back sums that a subgroup has stored in `memory`, the kernel's shared array of vectors.

void read_sums(out float values[RESULT_WIDTH], uint row_start, uint column) {
  const uint vector = row_start + column / 4;
#if RESULT_WIDTH >= 4
  [[unroll]] for (uint quad = 0; quad < RESULT_WIDTH / 4; ++quad) {
    const vec4 four = uintBitsToFloat(memory[vector + quad]);
    [[unroll]] for (uint component = 0; component < 4; ++component)
      values[quad * 4 + component] = four[component];
  }
#else
  [[unroll]] for (uint component = 0; component < RESULT_WIDTH; ++component) {
    values[component] = uintBitsToFloat(memory[vector][column % 4 + component]);
  }
#endif
}
