// Computes one result again, tap by tap. The transforms spread an infinity or a NaN over its whole
// tile, where the true convolution has numbers.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/loops.glsl"
#include "kernels/glsl/types.glsl"

struct Dimension {
  Index size;
  Index first;
  Index dilation;
  Index image_stride;
  Index filter_stride;
};

struct Factors {
  uint64_t image;
  uint64_t filters;
  Index layers;  // A filter's taps along the first dimension.
  Index channels;
  Index image_channel_stride;
  Index filter_channel_stride;
  Dimension dimensions[3];
  Index padding;
};

// `place` is where the result's patch lies in the image, but for each dimension's `first`.
float sum_directly(Factors factors, Index image_start, Index filter_start, Index place[3]) {
  float sum = 0;
  for (Index channel = 0; channel < factors.channels && !is_nan(sum); ++channel) {
    [[dont_unroll]] for (Index tap = 0; tap < 9 * factors.layers; ++tap) {
      const Index taps[3] = {tap / 9, tap / 3 % 3, tap % 3};
      Index in_image = image_start + channel * factors.image_channel_stride;
      Index in_filter = filter_start + channel * factors.filter_channel_stride;
      bool exists = true;
      FOR(dim, 3) {
        const Dimension along = factors.dimensions[dim];
        const Index read = place[dim] + along.first + taps[dim] * along.dilation;
        exists = exists && Unsigned(read) < Unsigned(along.size);
        in_image += read * along.image_stride;
        in_filter += taps[dim] * along.filter_stride;
      }
      sum += (exists ? LOAD(ELEMENT, factors.image, in_image) : 0) *
             LOAD(ELEMENT, factors.filters, in_filter);
    }
  }
  return sum;
}
