// Reads back sums that a subgroup has stored in `memory`, the kernel's shared array of packets.

void read_sums(out float values[RESULT_LANES], uint row_start, uint column) {
  const uint packet = row_start + column / 4;
#if RESULT_LANES >= 4
  [[unroll]] for (uint quad = 0; quad < RESULT_LANES / 4; ++quad) {
    const vec4 four = uintBitsToFloat(memory[packet + quad]);
    [[unroll]] for (uint lane = 0; lane < 4; ++lane) values[quad * 4 + lane] = four[lane];
  }
#else
  [[unroll]] for (uint lane = 0; lane < RESULT_LANES; ++lane) {
    values[lane] = uintBitsToFloat(memory[packet][column % 4 + lane]);
  }
#endif
}
