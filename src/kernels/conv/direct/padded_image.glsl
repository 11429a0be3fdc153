// What the direct kernels share. They convolve with 3 × 3 taps and a stride of one along the last
// two axes, and keep a stretch of the image in shared memory for all nine taps.
//
// Each plane of the image is cut into strips of columns. The strips' rows, with their padding, lie
// end to end on a padded image, `pitch` positions apart. So the output at position p reads the
// image at p + row × pitch + column, and any run of positions is a matrix. Outputs that fall on
// padding are wasted. With MIRRORED the taps count backwards. A third axis has layers, with any
// taps and stride.

#include "kernels/glsl/loops.glsl"
#include "kernels/glsl/matrices.glsl"
#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

#define TAPS 3
#define BLOCK 16  // channels
#define PASSES(items) (((items) + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE)

struct PaddedImage {
  Divisor pitch;
  Divisor height;
  Divisor strips;
  Divisor layers;
  Index positions;
  Index strip_width;
  Index output_rows;
  Index output_columns;
  Index image_layers;
  Index image_rows;
  Index image_columns;
  Index first_layer;
  Index first_row;
  Index first_column;
  Index layer_stride;
  Index layer_dilation;
};

struct Strides {
  Index item;
  Index pixel;
  Index block;
};

// A place in the image or in the output.
struct Spot {
  Index item;
  Index layer;
  Index pixel;  // Within the item.
  bool exists;  // In the image, leaving aside whether the layer does.
};

Spot spot_at(PaddedImage padded, Index position, const bool is_image) {
  bool exists = position < padded.positions;
  Index column = peel(position, padded.pitch);
  Index row = peel(position, padded.height);
  if (!is_image && column >= padded.strip_width) exists = false;
  column += peel(position, padded.strips) * padded.strip_width;
  Index layer = peel(position, padded.layers);
  if (is_image) {
    layer = layer * padded.layer_stride + padded.first_layer;
    row += padded.first_row;
    column += padded.first_column;
  }
  const Index rows = is_image ? padded.image_rows : padded.output_rows;
  const Index columns = is_image ? padded.image_columns : padded.output_columns;
  exists = all(bvec4(exists, min(row, column) >= 0, row < rows, column < columns));
  return Spot(position, layer, (layer * rows + row) * columns + column, exists);
}

bool has_layer(PaddedImage padded, Index layer) {
  return all(bvec2(layer >= 0, layer < padded.image_layers));
}

// Two neighbouring threads fetch a block of one pixel, a vector each.
#define OWN_PIXEL(pass) (gl_LocalInvocationIndex / 2 + (pass) * (WORKGROUP_SIZE / 2))
#define OWN_VECTOR (gl_LocalInvocationIndex % 2)
#define IS_AMONG(pass, pixels) \
  (((pass) + 1) * WORKGROUP_SIZE <= 2 * (pixels) || OWN_PIXEL(pass) < (pixels))

Index offset_of(Spot spot, Strides strides) {
  return spot.item * strides.item + spot.pixel * strides.pixel + Index(OWN_VECTOR * 8);
}

uvec4 load_vector(uint64_t address, Index offset, bool exists) {
  uvec4 words = uvec4(0);
  if (exists) words = LOAD_VECTOR(ELEMENT, 8, address, offset);
  return words;
}
