// 8-bit floats, with any strides. FLOAT8_0 to FLOAT8_4 are the numbers of glsl/float8.glsl. With
// BLOCK_INPUTS, each block of BLOCK_OUTPUTS × BLOCK_INPUTS has a float32 scale.

#include "kernels/glsl/float8.glsl"
#include "kernels/quantised/formats/fields.glsl"

struct Weights {
  uint64_t address;
  int64_t strides[3];
#ifdef BLOCK_INPUTS
  uint64_t scales;
  int64_t scale_strides[3];
#endif
};

struct Run {
  Bytes bytes;
  float scale;
};

Run fetch_run(Weights weights, Index batch, Index output_number, Index first) {
  Run run = Run(
      load_bytes(weights.address + batch * weights.strides[0] + output_number * weights.strides[1] +
                 (RUN > 1 ? first : first * weights.strides[2])),
      1.0);
#ifdef BLOCK_INPUTS
  run.scale = LOAD(f32, weights.scales,
                   batch * weights.scale_strides[0] +
                       output_number / BLOCK_OUTPUTS * weights.scale_strides[1] +
                       first / BLOCK_INPUTS * weights.scale_strides[2]);
#endif
  return run;
}

float weight_of(Run run, const int place) {
  const uint code = word_with(run.bytes, place) >> place % 4 * 8 & 0xff;
  return float8_value(code, FLOAT8_0, FLOAT8_1, FLOAT8_2, FLOAT8_3, FLOAT8_4) * run.scale;
}
