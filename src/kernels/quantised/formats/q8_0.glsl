// GGUF's Q8_0. A block has a float16 scale and 32 signed bytes.

#include "kernels/quantised/formats/gguf.glsl"

struct Run {
  Bytes bytes;
  float scale;
};

Run fetch_run(Weights weights, Index batch, Index output_number, Index first) {
  const uint64_t block = block_at(weights, output_number, first, 32, 34);
  return Run(load_even_bytes(block + 2), LOAD(f16, block, 0));
}

float weight_of(Run run, const int place) { return signed_byte(run.bytes, place, run.scale); }
