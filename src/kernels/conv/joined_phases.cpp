#include "kernels/conv/joined_phases.h"

#include <utility>

#include "kernels/elementwise/copy.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/plan.h"

namespace hekla::kernels {
namespace {

// The phases that have the same number of taps along each axis. Where the stride does not divide
// the taps, its first phases have one more than its last.
struct Family {
  Sweeps reading;  // Of the source, for each block.
  Sweeps writing;  // Its taps are the phases.
};

Family family_of(const Convolution& geometry, const View& blocks, const View& weight,
                 unsigned number) {
  Family family;
  for (size_t axis = 0; axis < geometry.stride.size(); ++axis) {
    const int64_t stride = geometry.stride[axis];
    const int64_t taps = weight.sizes[kFirstSpatialDim + axis];
    const int64_t count = blocks.sizes[kFirstSpatialDim + axis] / stride;
    const bool is_longer = (number >> axis & 1U) != 0;
    family.reading.push_back(
        {count, taps / stride + (is_longer ? 1 : 0), 1, -1, geometry.padding[axis] / stride});
    family.writing.push_back({count, is_longer ? taps % stride : stride - taps % stride, stride, 1,
                              is_longer ? 0 : taps % stride});
  }
  return family;
}

int64_t taps_of(const Sweeps& sweeps) {
  int64_t taps = 1;
  for (const Sweep& sweep : sweeps) taps *= sweep.taps;
  return taps;
}

// `weight` is (group, source channel, target channel, tap…), and `ordered` is (group, column,
// source channel, tap of the family…). A column is a target channel and a phase, in the order of a
// patch.
void order_weight(const View& ordered, View weight, const Family& family, PatchOrder order) {
  const int64_t channels = weight.sizes[kChannelDim];
  View to = ordered.narrow(kChannelDim, 0, weight.sizes[kItemDim]).transpose(kItemDim, kChannelDim);
  to.sizes[kChannelDim] = channels;
  int64_t step = to.strides[kChannelDim] * (order == PatchOrder::ChannelsInside ? channels : 1);
  for (int axis = static_cast<int>(family.writing.size()) - 1; axis >= 0; --axis) {
    const int dim = kFirstSpatialDim + axis;
    const Sweep& phases = family.writing[axis];
    weight = weight.narrow(dim, phases.first, family.reading[axis].taps);
    for (View* view : {&to, &weight}) view->sizes.push_back(phases.taps);
    to.strides.push_back(std::exchange(step, step * phases.taps));
    weight.strides.push_back(weight.strides[dim]);
    weight.strides[dim] *= phases.stride;
  }
  if (order == PatchOrder::TapsInside) to.strides[kChannelDim] = step;
  if (ordered.sizes[kChannelDim] > weight.sizes[kItemDim]) fill(ordered, 0);
  copy(to, weight);
}

void multiply(const View& blocks, Packable& source, const View& weight,
              const std::optional<View>& bias, const Family& family, Precision precision) {
  gpu::Device& device = blocks.device();
  const PatchOrder order = natural_order(blocks);
  const Matrices result = patches_of(blocks, family.writing, order);
  if (uses_matrix_units(device, blocks.dtype, precision, result.rows.size(),
                        result.columns.size())) {
    pack_for_patches(source, family.reading);
  }
  View shape = weight;
  shape.sizes[kItemDim] = result.columns.size();
  for (size_t axis = 0; axis < family.reading.size(); ++axis) {
    shape.sizes[kFirstSpatialDim + axis] = family.reading[axis].taps;
  }
  const Temporary storage(device, weight.dtype,
                          channels_last_sizes(shape, source.view().sizes[kChannelDim]));
  const View filters = channels_third(storage.view());
  order_weight(filters, weight, family, order);
  Gemm problem{result, patches_of(source.view(), family.reading, PatchOrder::ChannelsInside),
               filters_of(filters, PatchOrder::ChannelsInside).transposed()};
  if (bias) problem.addend = patches_of(*bias, family.writing, order);
  gemm(device, problem, precision);
}

}  // namespace

bool prefers_joined_phases(const Convolution& geometry, const View& target, const View& weight,
                           int64_t phases) {
  int64_t families = 1;
  for (size_t axis = 0; axis < geometry.stride.size(); ++axis) {
    if (geometry.dilation[axis] != 1) return false;
    if (weight.sizes[kFirstSpatialDim + axis] % geometry.stride[axis] != 0) families *= 2;
  }
  // It orders the weights and copies its result. A phase alone stores one element in each stride,
  // and often fills the device too little. A stride that is longer than the target wastes the
  // blocks.
  constexpr double kLaunchesForEachPhase = 3;
  const gpu::Capabilities& device = target.device().capabilities();
  const double copying =
      moving_cycles(device, static_cast<double>(2 * target.numel() * size_of(target.dtype)));
  return phases > 2 * families && 2 * phases >= product(geometry.stride) &&
         (geometry.stride.back() > 2 || copying < kLaunchesForEachPhase *
                                                      static_cast<double>(phases) *
                                                      device.costs.launch_cycles);
}

void join_phases(const Convolution& geometry, const View& target, Packable& source,
                 const View& weight, const std::optional<View>& bias, Precision precision) {
  const int axes = static_cast<int>(geometry.stride.size());
  const auto margin = [&](int axis) { return geometry.padding[axis] % geometry.stride[axis]; };
  View blocks = target;
  bool has_gaps = false;
  for (int axis = 0; axis < axes; ++axis) {
    const int dim = kFirstSpatialDim + axis;
    blocks.sizes[dim] = round_up(margin(axis) + target.sizes[dim], geometry.stride[axis]);
    has_gaps |= weight.sizes[dim] < geometry.stride[axis];
  }
  const bool is_last = natural_order(target) == PatchOrder::ChannelsInside;
  const Temporary storage(
      target.device(), target.dtype,
      is_last ? channels_last_sizes(blocks, blocks.sizes[kChannelDim]) : blocks.sizes);
  blocks = is_last ? channels_third(storage.view()) : storage.view();
  std::optional<View> added = bias;
  if (added) added->sizes = blocks.sizes;
  if (has_gaps) added ? copy(blocks, *added) : fill(blocks, 0);

  for (unsigned number = 0; number < 1U << axes; ++number) {
    const Family family = family_of(geometry, blocks, weight, number);
    if (taps_of(family.reading) > 0 && taps_of(family.writing) > 0) {
      multiply(blocks, source, weight, added, family, precision);
    }
  }
  for (int axis = 0; axis < axes; ++axis) {
    blocks =
        blocks.narrow(kFirstSpatialDim + axis, margin(axis), target.sizes[kFirstSpatialDim + axis]);
  }
  copy(target, blocks);
}

}  // namespace hekla::kernels
