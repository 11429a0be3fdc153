// Images and weights as the matrices of a gemm, with no copy.
//
// All views here are grouped: (group, item, channel, spatial…), where an item is a picture of the
// batch or an output channel of a weight.
#pragma once

#include <cstdint>

#include "gpu/support/fixed_vector.h"
#include "kernels/core/view.h"
#include "kernels/gemm/problem.h"

namespace hekla::kernels {

inline constexpr int kGroupDim = 0;
inline constexpr int kItemDim = 1;
inline constexpr int kChannelDim = 2;
inline constexpr int kFirstSpatialDim = 3;

// Along one dimension, tap t of position p reads the image at first + p × stride + t × dilation.
struct Sweep {
  int64_t positions;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t first;
};
using Sweeps = gpu::FixedVector<Sweep, 3>;

// Adds a dimension of `size` that is swept like this. Returns as Guard::add does.
int64_t guard_against(Guard& guard, const Sweep& sweep, int64_t size);

// Whether the taps of a channel or the channels of a tap are neighbours in a patch.
enum class PatchOrder : uint8_t { TapsInside, ChannelsInside };

// Splits dimension `dim` of an image (1) or a weight (0) into groups.
View grouped(const View& view, int dim, int64_t groups);

// The order that follows the view's memory.
PatchOrder natural_order(const View& view);

// A row for each position of each picture, holding its patch.
Matrices patches_of(const View& image, const Sweeps& sweeps, PatchOrder order);
// A row for each position of each picture, holding its channels.
Matrices pixels_of(const View& image);
// A row for each output channel, holding its weights in the order of a patch.
Matrices filters_of(const View& weight, PatchOrder order);

}  // namespace hekla::kernels
