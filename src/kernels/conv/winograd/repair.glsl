// Computes each result that is not finite again, tap by tap. The transforms spread an infinity or a
// NaN over its whole tile, where the true convolution has numbers. A thread takes ITEMS results.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/loops.glsl"
#include "kernels/glsl/types.glsl"

#define OUTPUT 0
#define IMAGE 1
#define FILTER 2
#define BIAS 3
#define PLACE 4  // Along each of the image's three dimensions.
DECLARE_INDEXER(Indexer, RANK, 7)

struct Dimension {
  Index size;
  Index first;
  Index dilation;
  Index image_stride;
  Index filter_stride;
};

struct Parameters {
  uint64_t result;
  uint64_t image;
  uint64_t filters;
  uint64_t bias;
  uint64_t has_nonfinite;
  Index count;
  Index layers;  // A filter's taps along the first dimension.
  Index channels;
  Index image_channel_stride;
  Index filter_channel_stride;
  Dimension dimensions[3];
  Indexer indexer;
};
#include "gpu/compiler/parameters.glsl"

Index offsets[7];

float product_at(Index channel, Index taps[3]) {
  Index in_image = offsets[IMAGE] + channel * parameters.image_channel_stride;
  Index in_filter = offsets[FILTER] + channel * parameters.filter_channel_stride;
  bool is_inside = true;
  FOR(dim, 3) {
    const Dimension along = parameters.dimensions[dim];
    const Index place = offsets[PLACE + dim] + along.first + taps[dim] * along.dilation;
    is_inside = is_inside && Unsigned(place) < Unsigned(along.size);
    in_image += place * along.image_stride;
    in_filter += taps[dim] * along.filter_stride;
  }
  return (is_inside ? LOAD(ELEMENT, parameters.image, in_image) : 0) *
         LOAD(ELEMENT, parameters.filters, in_filter);
}

void main() {
  if (LOAD(i32, parameters.has_nonfinite, 0) == 0) return;
  for (int item = 0; item < ITEMS; ++item) {
    const Index position =
        (Index(group_index()) * ITEMS + item) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
    if (position >= parameters.count) return;
    locate(parameters.indexer, position, offsets);
    if (floatBitsToUint(LOAD(ELEMENT, parameters.result, offsets[OUTPUT])) << 1 < 0xff000000u)
      continue;

    float sum = parameters.bias != 0 ? LOAD(ELEMENT, parameters.bias, offsets[BIAS]) : 0;
    for (Index channel = 0; channel < parameters.channels && !is_nan(sum); ++channel) {
      for (Index layer = 0; layer < parameters.layers; ++layer) {
        FOR(tap, 9) sum += product_at(channel, Index[3](layer, tap / 3, tap % 3));
      }
    }
    STORE(ELEMENT, parameters.result, offsets[OUTPUT], sum);
  }
}
