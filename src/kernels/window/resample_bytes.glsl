// Resamples bytes along one axis, with the tables of byte_weights.glsl. A thread makes one byte.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

#define FRACTION_BITS 22

// The offsets of the byte, of the line that it reads, and of its row in the tables.
DECLARE_INDEXER(Indexer, RANK, 3)

struct Parameters {
  uint64_t target;
  uint64_t source;
  uint64_t sources;
  uint64_t weights;
  Index count;
  Index taps;
  Index stride;
  Indexer indexer;
};
#include "gpu/parameters.glsl"

void main() {
  const Index position = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (position >= parameters.count) return;
  Index offsets[3];
  locate(parameters.indexer, position, offsets);
  int total = 1 << FRACTION_BITS - 1;
  for (Index entry = offsets[2]; entry < offsets[2] + parameters.taps; ++entry) {
    const Index place = Index(LOAD(i64, parameters.sources, entry));
    total += LOAD(i32, parameters.weights, entry) *
             LOAD(u8, parameters.source, offsets[1] + place * parameters.stride);
  }
  STORE(u8, parameters.target, offsets[0], clamp(total >> FRACTION_BITS, 0, 255));
}
