// The backward pass of region pooling, as a gather that repeats bit for bit. See roi.glsl.
//
// A workgroup takes a tile of TILE by TILE pixels. It finds the regions that touch the tile, one
// for each thread at a time, and then each thread visits those for its own pixel.

#include "kernels/vision/roi.glsl"

// Further than this from a bin, a pixel has no part in it.
#define REACH 1.25

shared uint touching[WORKGROUP_SIZE / 32];

Real results[VECTOR_WIDTH];

bool touches(Index region, int axis, int first_pixel) {
  const Span span = span_of(region, axis);
  const Real end = span.start + span.bin * bin_count(axis);
  return min(span.start, end) < first_pixel + TILE + REACH &&
         max(span.start, end) > first_pixel - REACH;
}

// A pixel's factor in a bin, along one axis.
Real weight_in(Span span, int bin, int pixel, int axis) {
  if (METHOD != ALIGN) {
    const ivec2 pixels = pixels_of(span, bin, axis);
    if (pixel < pixels[0] || pixel >= pixels[1]) return 0;
    return METHOD == MAXIMUM ? 1 : 1 / Real(pixels[1] - pixels[0]);
  }
  Real weight = 0;
  const ivec2 near = samples_between(span, bin, pixel - REACH, pixel + REACH);
  for (int number = near[0]; number < near[1]; ++number) {
    const Sample at = sample_at(span, bin, number, axis);
    if (at.is_inside && at.low == pixel) weight += 1 - at.fraction;
    if (at.is_inside && at.high == pixel) weight += at.fraction;
  }
  return weight;
}

void visit(Index region, Index channel, ivec2 pixel) {
  Span spans[2];
  ivec2 near[2];
  [[unroll]] for (int axis = 1; axis >= 0; --axis) {
    spans[axis] = span_of(region, axis);
    if (BY_POSITION == 1) {
      near[axis] = int(peel(channel, parameters.bins[axis])) + ivec2(0, 1);
    } else {
      near[axis] = steps_between(pixel[axis] - REACH, pixel[axis] + REACH, spans[axis].start,
                                 spans[axis].bin, bin_count(axis));
    }
  }
  const Real share = METHOD == ALIGN ? 1 / sample_count(spans[0], spans[1]) : 1;
  for (int row = near[0][0]; row < near[0][1]; ++row) {
    const Real row_weight = weight_in(spans[0], row, pixel[0], 0) * share;
    for (int column = near[1][0]; row_weight != 0 && column < near[1][1]; ++column) {
      const Real weight = row_weight * weight_in(spans[1], column, pixel[1], 1);
      if (weight == 0) continue;
      [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
        const Index plane = region * parameters.picture_sizes[1] + channel + component;
        const Index choice = (plane * bin_count(0) + row) * bin_count(1) + column;
        if (METHOD == MAXIMUM &&
            LOAD(i32, parameters.choices, choice) != pixel[0] * picture_size(1) + pixel[1]) {
          continue;
        }
        const Index offset = region * parameters.pooled_strides[0] +
                             (channel + component) * parameters.pooled_strides[1] +
                             row * parameters.pooled_strides[2] +
                             column * parameters.pooled_strides[3];
        results[component] += weight * LOAD(ELEMENT, parameters.pooled, offset);
      }
    }
  }
}

void main() {
  const int thread = int(gl_LocalInvocationIndex);
  Index number = Index(group_index());
  ivec2 corner;
  corner[1] = int(peel(number, parameters.tiles[1])) * TILE;
  corner[0] = int(peel(number, parameters.tiles[0])) * TILE;
  const Index channel = peel(number, parameters.groups) * VECTOR_WIDTH;
  const ivec2 pixel = corner + ivec2(thread / TILE, thread % TILE);
  const bool is_inside = pixel[0] < picture_size(0) && pixel[1] < picture_size(1);
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component)
    results[component] = 0;

  for (Index first = 0; first < parameters.region_count; first += WORKGROUP_SIZE) {
    if (thread < WORKGROUP_SIZE / 32) touching[thread] = 0;
    barrier();
    const Index own = first + thread;
    if (own < parameters.region_count && convert_i64(region_field(own, 0)) == number &&
        touches(own, 0, corner[0]) && touches(own, 1, corner[1])) {
      atomicOr(touching[thread / 32], 1u << thread % 32);
    }
    barrier();
    for (int word = 0; is_inside && word < WORKGROUP_SIZE / 32; ++word) {
      for (uint left = touching[word]; left != 0; left &= left - 1) {
        visit(first + word * 32 + findLSB(left), channel, pixel);
      }
    }
    barrier();
  }

  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
    const Index offset = number * parameters.picture_strides[0] +
                         (channel + component) * parameters.picture_strides[1] +
                         pixel[0] * parameters.picture_strides[2] +
                         pixel[1] * parameters.picture_strides[3];
    if (is_inside) STORE(ELEMENT, parameters.picture, offset, results[component]);
  }
}
