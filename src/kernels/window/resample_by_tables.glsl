// Resamples along one axis, with the tables of tap_tables.glsl. A thread makes one element.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

#define FRACTION_BITS 22

// The offsets of the element, of the line that it reads, and of its row in the tables.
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
#include "gpu/compiler/parameters.glsl"

void main() {
  const Index position = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (position >= parameters.count) return;
  Index offsets[3];
  locate(parameters.indexer, position, offsets);
  VALUE_TYPE(WEIGHT) total = IS_SAME(ELEMENT, u8) ? 1 << FRACTION_BITS - 1 : 0;
  for (Index entry = offsets[2]; entry < offsets[2] + parameters.taps; ++entry) {
    const VALUE_TYPE(WEIGHT) weight = LOAD(WEIGHT, parameters.weights, entry);
    if (weight == 0) continue;  // It only pads its row, and must not spread a NaN.
    const Index place = Index(LOAD(i64, parameters.sources, entry));
    total += weight * LOAD(ELEMENT, parameters.source, offsets[1] + place * parameters.stride);
  }
#if IS_SAME(ELEMENT, u8)
  total = clamp(total >> FRACTION_BITS, 0, 255);
#endif
  STORE(ELEMENT, parameters.target, offsets[0], total);
}
