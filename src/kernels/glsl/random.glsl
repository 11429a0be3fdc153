// Counter-based random bits: Philox4x32-10, from Salmon, Moraes, Dror and Shaw (2011).

// Block `index` of the stream that a generator's seed and offset name.
uvec4 philox(uint64_t seed, uint64_t offset, uint64_t index) {
  uvec2 key = unpack32(seed);
  uvec4 block = uvec4(unpack32(index), unpack32(offset));
  [[unroll]] for (int round = 0; round < 10; ++round) {
    const uvec2 first = unpack32(uint64_t(block.x) * 0xd2511f53u);
    const uvec2 second = unpack32(uint64_t(block.z) * 0xcd9e8d57u);
    block = uvec4(second.y ^ block.y ^ key.x, second.x, first.y ^ block.w ^ key.y, first.x);
    key += uvec2(0x9e3779b9u, 0xbb67ae85u);
  }
  return block;
}

// unit_interval gives [0, 1). open_interval gives (0, 1), in finer steps near zero, where they
// decide the tail of a logarithm.
float unit_interval(uint bits) { return float(bits >> 8) * (1 / 16777216.0); }
float open_interval(uint bits) { return min((float(bits) + 0.5) * (1 / 4294967296.0), 0.99999994); }

double unit_interval(uint64_t bits) { return double(bits >> 11) * (1 / 9007199254740992.0lf); }
double open_interval(uint64_t bits) { return double(bits >> 11 | 1) * (1 / 9007199254740992.0lf); }
