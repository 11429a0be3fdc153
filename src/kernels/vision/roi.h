// Pools regions of pictures into bins, as torchvision's roi_align and its relatives do.
#pragma once

#include <optional>

#include "kernels/core/view.h"

namespace hekla::kernels {

// The METHOD values of roi.glsl. Average goes only with `by_position`, and Maximum without.
enum class RegionMethod : uint8_t { Align, Maximum, Average };

struct RegionPooling {
  RegionMethod method;
  bool by_position;     // Each bin reads a channel of its own.
  double scale;         // From a region's coordinates to pixels.
  int64_t samples = 0;  // For Align, on each axis of a bin. If not positive, one for each pixel.
  bool is_centred = false;  // For Align, whether pixel centres lie at half coordinates.
};

struct RegionOperands {
  View picture;
  View pooled;   // Dense in the forward pass.
  View regions;  // Dense rows of a picture's number and two corners, in the picture's value type.
  // Dense Int32 like `pooled`: each maximum's place in its plane, or each bin's channel.
  std::optional<View> choices;
};

void pool_regions(const RegionPooling& pooling, const RegionOperands& operands);
// Writes `picture`, the gradient for the gradient `pooled`. Only maxima need `choices`.
void spread_regions(const RegionPooling& pooling, const RegionOperands& operands);

}  // namespace hekla::kernels
