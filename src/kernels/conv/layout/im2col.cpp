#include "kernels/conv/layout/im2col.h"

#include <algorithm>
#include <cstdlib>

namespace hekla::kernels {
namespace {

Axis::Dimension dimension_of(const View& view, int dim) {
  return {view.sizes[dim], view.strides[dim]};
}

Axis axis_of(const View& view, int dim) { return {view.sizes[dim], view.strides[dim]}; }

void add_spatial(Axis& axis, const View& view) {
  for (int dim = kFirstSpatialDim; dim < view.rank(); ++dim) axis.add(dimension_of(view, dim));
}

}  // namespace

int64_t guard_against(Guard& guard, const Sweep& sweep, int64_t size) {
  const int64_t reach = (sweep.taps - 1) * sweep.dilation;
  const int64_t last = sweep.first + (sweep.positions - 1) * sweep.stride;
  return guard.add(size, sweep.first, sweep.first + std::min<int64_t>(reach, 0),
                   last + std::max<int64_t>(reach, 0));
}

View grouped(const View& view, int dim, int64_t groups) {
  View result = view.unsqueeze(kGroupDim);
  result.sizes[dim + 1] /= groups;
  result.sizes[kGroupDim] = groups;
  result.strides[kGroupDim] = result.sizes[dim + 1] * result.strides[dim + 1];
  return result;
}

PatchOrder natural_order(const View& view) {
  for (int dim = kFirstSpatialDim; dim < view.rank(); ++dim) {
    if (view.sizes[dim] > 1 && std::abs(view.strides[dim]) < view.strides[kChannelDim]) {
      return PatchOrder::TapsInside;
    }
  }
  return PatchOrder::ChannelsInside;
}

Matrices patches_of(const View& image, const Sweeps& sweeps, PatchOrder order) {
  Axis positions = axis_of(image, kItemDim);
  Axis patch;
  Guard guard;
  if (order == PatchOrder::TapsInside) patch.add(dimension_of(image, kChannelDim));
  int dim = kFirstSpatialDim;
  for (const Sweep& sweep : sweeps) {
    const int64_t step = guard_against(guard, sweep, image.sizes[dim]);
    // The stride of a lone element is arbitrary, and must not spoil the alignment.
    const int64_t stride = image.sizes[dim] > 1 ? image.strides[dim] : 0;
    guard.offset += sweep.first * stride;
    positions.add({sweep.positions, sweep.stride * stride, sweep.stride * step});
    patch.add({sweep.taps, sweep.dilation * stride, sweep.dilation * step});
    ++dim;
  }
  if (order == PatchOrder::ChannelsInside) patch.add(dimension_of(image, kChannelDim));

  Matrices patches(image, axis_of(image, kGroupDim), positions, patch, guard);
  if (!guard.is_used()) {
    patches.range.origin += guard.offset * size_of(image.dtype);
    patches.guard = {};
  }
  return patches;
}

Matrices pixels_of(const View& image) {
  Axis positions = axis_of(image, kItemDim);
  add_spatial(positions, image);
  return {image, axis_of(image, kGroupDim), positions, axis_of(image, kChannelDim)};
}

Matrices filters_of(const View& weight, PatchOrder order) {
  Axis patch;
  if (order == PatchOrder::TapsInside) patch.add(dimension_of(weight, kChannelDim));
  add_spatial(patch, weight);
  if (order == PatchOrder::ChannelsInside) patch.add(dimension_of(weight, kChannelDim));
  return {weight, axis_of(weight, kGroupDim), axis_of(weight, kItemDim), patch};
}

}  // namespace hekla::kernels
