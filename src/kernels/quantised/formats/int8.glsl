// Plain int8 weights, with any strides.

#include "kernels/quantised/formats/fields.glsl"

struct Weights {
  uint64_t address;
  int64_t strides[2];
};

#define Run Bytes

Run fetch_run(Weights weights, Index batch, Index output_number, Index first) {
  return load_bytes(weights.address + output_number * weights.strides[0] +
                    (RUN > 1 ? first : first * weights.strides[1]));
}

float weight_of(Run run, const int place) { return signed_byte(run, place, 1.0); }
