// bitsandbytes' NF4 and FP4. The weights lie in one list, the high nibble of a byte first. Each
// names one of 16 values, which is scaled by its block of 2^BLOCK_BITS. With NESTED, a block's
// scale is itself a byte: scale_values[byte] × outer_scales[block / 256] + scale_offset.

#include "kernels/quantised/formats/fields.glsl"

struct Weights {
  uint64_t address;
  uint64_t values;
  uint64_t scales;
#if NESTED
  uint64_t scale_values;
  uint64_t outer_scales;
  uint64_t scale_offset;
#endif
  int64_t inputs;
};

struct Run {
  uvec4 words;
  float scale;
};

shared float codebook[16];

#define PREPARES
void prepare_format(Weights weights) {
  for (uint code = gl_LocalInvocationIndex; code < 16; code += WORKGROUP_SIZE)
    codebook[code] = LOAD(f32, weights.values, code);
  barrier();
}

Run fetch_run(Weights weights, Index batch, Index output_number, Index first) {
  const Index place = output_number * Index(weights.inputs) + first;
  const Index block = place >> BLOCK_BITS;
  Run run;
  run.words = LOAD_VECTOR(u8, (RUN + 1) / 2, weights.address, place >> 1);
  if (RUN == 1) run.words <<= uint(place & 1) * 4;
#if NESTED
  run.scale = LOAD(f32, weights.scale_values, LOAD(u8, weights.scales, block)) *
                  LOAD(f32, weights.outer_scales, block >> 8) +
              LOAD(f32, weights.scale_offset, 0);
#else
  run.scale = LOAD(f32, weights.scales, block);
#endif
  return run;
}

float weight_of(Run run, const int place) {
  return codebook[run.words[place / 8] >> (place % 8 ^ 1) * 4 & 15] * run.scale;
}
