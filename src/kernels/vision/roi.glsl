// What both passes of region pooling share: a region of a picture is cut into bins, and each bin
// gives one value for each channel. Axis 0 is the rows. A thread takes VECTOR_WIDTH channels.
//
// METHOD is ALIGN (the mean of bilinear samples), MAXIMUM or AVERAGE (over whole pixels). With
// BY_POSITION each bin reads a channel of its own, and VECTOR_WIDTH is 1.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/maths.glsl"

#define ALIGN 0
#define MAXIMUM 1
#define AVERAGE 2

#define Real VALUE_TYPE(ELEMENT)

struct Parameters {
  uint64_t picture;
  uint64_t pooled;
  uint64_t regions;  // Dense rows of a picture's number, left, top, right and bottom, as REGION.
  uint64_t choices;  // Dense int32 like `pooled`: a maximum's place, or a bin's channel.
  uint64_t scale;
  Index picture_sizes[4];
  Index picture_strides[4];
  Index pooled_strides[4];
  Index region_count;
  Divisor groups;  // Of the written tensor's channels.
  Divisor bins[2];
  Divisor tiles[2];
  int samples;  // On each axis of a bin; if not positive, about one for each pixel.
  int is_centred;
};
#include "gpu/compiler/parameters.glsl"

// One axis of a region.
struct Span {
  Real start;
  Real bin;
  int samples;
};

int picture_size(int axis) { return int(parameters.picture_sizes[2 + axis]); }
int bin_count(int axis) { return int(parameters.bins[axis].value); }
Real region_field(Index region, int field) {
  return LOAD(REGION, parameters.regions, region * 5 + field);
}

// Also safe for NaN and for numbers that an int cannot hold.
int whole_up_to(Real value, int most) {
  return is_nan(value) ? 0 : min(int(clamp(value, 0, Real(1 << 30))), most);
}

Real round_away(Real value) { return trunc(value) + trunc(2 * (value - trunc(value))); }

Span span_of(Index region, int axis) {
  const Real scale = FROM_BITS(ELEMENT, parameters.scale);
  const Real offset = parameters.is_centred != 0 ? 0.5 : 0;
  Real start = region_field(region, 2 - axis) * scale - offset;
  Real end = region_field(region, 4 - axis) * scale - offset;
  if (METHOD != ALIGN) {
    start = round_away(start);
    end = round_away(end) + (METHOD == MAXIMUM ? 1 : 0);
  }
  const Real size = parameters.is_centred != 0 ? end - start : max(end - start, 1);
  const Real bin = precise_divide(size, Real(bin_count(axis)));
  return Span(start, bin,
              parameters.samples > 0 ? parameters.samples : whole_up_to(ceil(bin), 1 << 30));
}

// The pixels of a bin, from the first to just past the last. torchvision's AVERAGE leaves out the
// picture's last pixel in the forward pass alone.
ivec2 pixels_of(Span span, int bin, int axis) {
  const int most = picture_size(axis) - int(METHOD == AVERAGE && BACKWARD == 0);
  return ivec2(whole_up_to(floor(bin * span.bin) + span.start, most),
               whole_up_to(ceil((bin + 1) * span.bin) + span.start, most));
}

// Bounds the steps from `start` that may fall between `low` and `high`, so that no loop runs
// further than the picture, however large a region is.
ivec2 steps_between(Real low, Real high, Real start, Real step, int count) {
  if (!is_finite(start) || !is_finite(step)) return ivec2(0);
  if (step <= 0) return ivec2(0, count);
  return ivec2(whole_up_to((low - start) / step, count),
               whole_up_to((high - start) / step + 1, count));
}

ivec2 samples_between(Span span, int bin, Real low, Real high) {
  return steps_between(low, high, span.start + bin * span.bin, span.bin / span.samples,
                       span.samples);
}

// A sample lies `fraction` of the way from one pixel to the next.
struct Sample {
  bool is_inside;
  int low;
  int high;
  Real fraction;
};

Sample sample_at(Span span, int bin, int number, int axis) {
  Real place = span.start + bin * span.bin +
               precise_divide((number + Real(0.5)) * span.bin, Real(span.samples));
  const int last = picture_size(axis) - 1;
  const int low = whole_up_to(place, last);
  return Sample(place >= -1 && place <= last + 1 && last >= 0, low, min(low + 1, last),
                low == last ? 0 : max(place, 0) - low);
}

Real sample_count(Span rows, Span columns) { return max(Real(rows.samples) * columns.samples, 1); }
