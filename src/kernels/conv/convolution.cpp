#include "kernels/conv/convolution.h"

#include <algorithm>
#include <numeric>

#include "kernels/conv/depthwise/depthwise.h"
#include "kernels/conv/direct/direct.h"
#include "kernels/conv/layout/im2col.h"
#include "kernels/conv/layout/packing.h"
#include "kernels/elementwise/copy.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/plan.h"

namespace hekla::kernels {
namespace {

// The matrix units need packets of at least this many elements.
constexpr int kFewestLanes = 4;

int64_t pixel_count(const View& image) {
  int64_t count = image.sizes[kItemDim];
  for (int dim = kFirstSpatialDim; dim < image.rank(); ++dim) count *= image.sizes[dim];
  return count;
}

Precision precision_of(const Convolution& geometry, const View& output, const View& weight) {
  return precision_for(geometry.allowed, output.numel(), weight.numel() / weight.sizes[0]);
}

Sweeps forward_sweeps(const Convolution& geometry, const View& output, const View& weight) {
  Sweeps sweeps;
  for (int axis = 0; axis < static_cast<int>(geometry.stride.size()); ++axis) {
    sweeps.push_back({output.sizes[kFirstSpatialDim + axis], weight.sizes[kFirstSpatialDim + axis],
                      geometry.stride[axis], geometry.dilation[axis], -geometry.padding[axis]});
  }
  return sweeps;
}

// The bias at each element of the grouped image `target`.
std::optional<View> spread(const std::optional<View>& bias, const View& target) {
  if (!bias) return std::nullopt;
  View result{bias->address, bias->dtype, target.sizes, Dims(target.sizes.size(), 0)};
  result.strides[kGroupDim] = target.sizes[kChannelDim] * bias->strides[0];
  result.strides[kChannelDim] = bias->strides[0];
  return result;
}

void fill_with_bias(const View& target, const std::optional<View>& bias) {
  const std::optional<View> values = spread(bias, target);
  values ? copy(target, *values) : fill(target, 0);
}

// Whether an image's patches would reach the matrix units in short pieces.
bool needs_packing(const View& image, const Sweeps& sweeps) {
  const int lanes = patches_of(image, sweeps, natural_order(image)).lanes(kFewestLanes);
  return lanes < std::min<int64_t>(kFewestLanes, packed_channels(image.sizes[kChannelDim]));
}

void pack_for_patches(Packable& image, const Sweeps& sweeps) {
  if (needs_packing(image.view(), sweeps))
    image.pack(packed_channels(image.view().sizes[kChannelDim]));
}

// Runs a plan of a halo kernel, or else `contract_patches`, which is a product of that shape.
template <class Halo, class Contract>
void run_best(gpu::TuningKey::Work work, const Halo& halo, const View& output,
              const ProductShape& shape, const Contract& contract_patches) {
  constexpr int kPatches = -1;
  gpu::Device& device = output.device();
  const gpu::Capabilities& capabilities = device.capabilities();
  gpu::Estimates estimates = halo.estimate();
  // On a software driver the matrix units are only there to be tested.
  if (estimates.empty() || !capabilities.needs_small_tiles) {
    double cycles =
        gpu::cheapest(estimate_plans(capabilities, Method::MatrixUnits, output.dtype, shape)).cost;
    if (needs_packing(halo.image, halo.sweeps)) cycles += packing_cycles(capabilities, halo.image);
    if (work == gpu::TuningKey::Work::Convolution && halo.weight.strides[kChannelDim] != 1) {
      cycles += packing_cycles(capabilities, halo.weight);
    }
    estimates.push_back({kPatches, cycles});
  }
  gpu::TuningKey key(work);
  key.add({static_cast<int64_t>(output.dtype), is_readable(halo.image), is_readable(output),
           halo.weight.sizes[kItemDim] % kBlockChannels})
      .add_sizes({shape.rows, shape.columns, shape.depth, halo.sweeps.back().positions});
  device.tuner().run_best(
      estimates, key, [&](int plan) { plan == kPatches ? contract_patches() : halo.run(plan); });
}

// The image may have more channels than the weight, if they are zero and `on_units` is set.
void correlate_patches(const View& output, const View& image, const Sweeps& sweeps,
                       const View& weight, const std::optional<View>& bias, Precision precision,
                       bool on_units) {
  const int64_t channels = image.sizes[kChannelDim];
  PatchOrder order = natural_order(image);
  Packable filters(weight);
  if (on_units) {
    const Matrices direct = filters_of(weight, order);
    if (channels != weight.sizes[kChannelDim] ||
        (direct.lanes(kFewestLanes) < kFewestLanes && channels >= kFewestLanes)) {
      order = PatchOrder::ChannelsInside;
      filters.pack(channels);
    }
  }
  Contraction contraction{pixels_of(output), patches_of(image, sweeps, order),
                          filters_of(filters.view(), order).transposed()};
  if (bias) contraction.addend = pixels_of(*bias);
  contract(output.device(), contraction, precision);
}

// `image` may be packed on the way, for the next call to use.
void correlate(const View& output, Packable& image, const Sweeps& sweeps, const View& weight,
               const std::optional<View>& bias, Precision precision, bool on_units) {
  const std::optional<View> values = spread(bias, output);
  const auto by_patches = [&](Packable& source) {
    if (on_units) pack_for_patches(source, sweeps);
    correlate_patches(output, source.view(), sweeps, weight, values, precision, on_units);
  };
  if (!on_units && is_depthwise(weight, sweeps)) {
    correlate_depthwise(output, image.view(), sweeps, weight, values);
  } else if (on_units && suits_halo(weight, sweeps)) {
    const int64_t channels = output.sizes[kChannelDim];
    run_best(gpu::TuningKey::Work::Convolution,
             HaloCorrelation{output, image.view(), sweeps, weight, values}, output,
             {1, channels, pixel_count(output), weight.numel() / channels}, [&] {
               Packable own(image.view());
               by_patches(own);
             });
  } else {
    by_patches(image);
  }
}

void weight_gradient_by_patches(const View& weight, Packable gradient, Packable image,
                                const Sweeps& sweeps, Precision precision, bool on_units) {
  gpu::Device& device = weight.device();
  const int64_t filters = weight.sizes[kItemDim];
  if (on_units) {
    pack_for_patches(image, sweeps);
    if (pixels_of(gradient.view()).lanes(kFewestLanes) < kFewestLanes) {
      gradient.pack(packed_channels(filters));
    }
  }
  const auto sum_into = [&](const View& result) {
    const PatchOrder order = natural_order(image.view());
    contract(device,
             {filters_of(result, order),
              pixels_of(gradient.view().narrow(kChannelDim, 0, filters)).transposed(),
              patches_of(image.view(), sweeps, order)},
             precision);
  };
  const int64_t channels = image.view().sizes[kChannelDim];
  if (channels == weight.sizes[kChannelDim]) {
    sum_into(weight);
    return;
  }
  const Temporary padded(device, weight.dtype, channels_last_sizes(weight, channels));
  const View result = channels_third(padded.view());
  sum_into(result);
  copy(weight, result.narrow(kChannelDim, 0, weight.sizes[kChannelDim]));
}

// A stride of s divides the positions of a transposed convolution into s phases. Each has its own
// subset of the taps, and is a plain convolution of stride 1.
struct Phase {
  View target;
  View weight;
  Sweeps sweeps;
};

// Returns nothing for a phase that has no positions or no taps.
std::optional<Phase> phase_of(const Convolution& geometry, const View& target, const View& weight,
                              int64_t number) {
  Phase phase{target, weight, {}};
  for (int axis = 0; axis < static_cast<int>(geometry.stride.size()); ++axis) {
    const int dim = kFirstSpatialDim + axis;
    const int64_t stride = geometry.stride[axis];
    const int64_t dilation = geometry.dilation[axis];
    const int64_t phases = std::min(stride, target.sizes[dim]);
    const int64_t start = number % phases;
    number /= phases;

    const int64_t padded = start + geometry.padding[axis];
    const int64_t tap_step = stride / std::gcd(stride, dilation);
    int64_t tap = 0;
    while (tap < weight.sizes[dim] && (padded - tap * dilation) % stride != 0) ++tap;
    if (tap == weight.sizes[dim]) return std::nullopt;

    const Sweep sweep{divide_up(target.sizes[dim] - start, stride),
                      divide_up(weight.sizes[dim] - tap, tap_step), 1,
                      -dilation * tap_step / stride, (padded - tap * dilation) / stride};
    phase.target = phase.target.narrow(dim, start, sweep.positions);
    phase.target.strides[dim] *= stride;
    phase.weight = phase.weight.narrow(dim, tap, sweep.taps);
    phase.weight.strides[dim] *= tap_step;
    phase.sweeps.push_back(sweep);
  }
  return phase;
}

// Whether each position of `source` has a block of `target` to itself, and they fill it.
bool tiles_exactly(const Convolution& geometry, const View& target, const View& source,
                   const View& weight) {
  bool has_blocks = false;
  for (int axis = 0; axis < static_cast<int>(geometry.stride.size()); ++axis) {
    const int dim = kFirstSpatialDim + axis;
    const int64_t taps = weight.sizes[dim];
    if (geometry.stride[axis] != taps || geometry.padding[axis] != 0 ||
        (taps > 1 && geometry.dilation[axis] != 1) ||
        target.sizes[dim] != taps * source.sizes[dim]) {
      return false;
    }
    has_blocks |= taps > 1;
  }
  return has_blocks;
}

// One product for all phases: a pixel of `source` times the weight is its whole block.
void fill_blocks(const Convolution& geometry, const View& target, const View& source,
                 const View& weight, const std::optional<View>& bias, Precision precision) {
  const PatchOrder order = natural_order(target);
  const Sweeps sweeps = forward_sweeps(geometry, source, weight);
  Packable pixels(source);
  Packable filters(weight);
  if (uses_matrix_units(target.device(), target.dtype, precision, pixel_count(source),
                        filters_of(weight, order).columns.size())) {
    const int64_t channels = source.sizes[kChannelDim];
    if (channels % kFewestLanes == 0 && pixels_of(source).lanes(kFewestLanes) < kFewestLanes) {
      pixels.pack(channels);
    }
    if (order == PatchOrder::ChannelsInside && natural_order(weight) != order) {
      filters.pack(weight.sizes[kChannelDim]);
    }
  }
  Contraction contraction{patches_of(target, sweeps, order), pixels_of(pixels.view()),
                          filters_of(filters.view(), order)};
  if (const std::optional<View> values = spread(bias, target)) {
    contraction.addend = patches_of(*values, sweeps, order);
  }
  contract(target.device(), contraction, precision);
}

}  // namespace

void convolve(const Convolution& geometry, const View& output, const View& input,
              const View& weight, const std::optional<View>& bias) {
  if (output.empty()) return;
  const View target = grouped(output, 1, geometry.groups);
  if (input.empty() || weight.empty()) {
    fill_with_bias(target, bias);
    return;
  }
  const View filters = grouped(weight, 0, geometry.groups);
  const Precision precision = precision_of(geometry, output, weight);
  const Sweeps sweeps = forward_sweeps(geometry, target, filters);
  const bool on_units = uses_matrix_units(output.device(), input.dtype, precision,
                                          pixel_count(target), target.sizes[kChannelDim]);
  Packable image(grouped(input, 1, geometry.groups));
  correlate(target, image, sweeps, filters, bias, precision, on_units);
}

void convolve_transposed(const Convolution& geometry, const View& input, const View& output,
                         const View& weight, const std::optional<View>& bias) {
  if (input.empty()) return;
  const View target = grouped(input, 1, geometry.groups);
  if (output.empty() || weight.empty()) {
    fill_with_bias(target, bias);
    return;
  }
  Packable image(grouped(output, 1, geometry.groups));
  const View filters = grouped(weight, 0, geometry.groups);
  const Precision precision = precision_of(geometry, output, weight);
  if (tiles_exactly(geometry, target, image.view(), filters)) {
    fill_blocks(geometry, target, image.view(), filters, bias, precision);
    return;
  }

  const View adjoint = filters.transpose(kItemDim, kChannelDim);
  int64_t phases = 1;
  for (int axis = 0; axis < static_cast<int>(geometry.stride.size()); ++axis) {
    phases *= std::min(geometry.stride[axis], target.sizes[kFirstSpatialDim + axis]);
  }
  for (int64_t number = 0; number < phases; ++number) {
    if (phase_of(geometry, target, adjoint, number)) continue;
    fill_with_bias(target, bias);
    break;
  }
  const bool on_units = uses_matrix_units(input.device(), input.dtype, precision,
                                          pixel_count(target) / phases, target.sizes[kChannelDim]);
  for (int64_t number = 0; number < phases; ++number) {
    const std::optional<Phase> phase = phase_of(geometry, target, adjoint, number);
    if (!phase) continue;
    correlate(phase->target, image, phase->sweeps, phase->weight, bias, precision, on_units);
  }
}

void convolution_weight_gradient(const Convolution& geometry, const View& weight,
                                 const View& output, const View& input) {
  if (weight.empty()) return;
  if (output.empty() || input.empty()) {
    fill(weight, 0);
    return;
  }
  const View target = grouped(weight, 0, geometry.groups);
  const View gradient = grouped(output, 1, geometry.groups);
  const View image = grouped(input, 1, geometry.groups);
  const Sweeps sweeps = forward_sweeps(geometry, gradient, target);
  if (is_depthwise(target, sweeps)) {
    depthwise_weight_gradient(target, gradient, image, sweeps);
    return;
  }
  const Precision precision = precision_of(geometry, output, weight);
  const ProductShape shape{1, target.sizes[kItemDim], weight.numel() / weight.sizes[0],
                           pixel_count(gradient)};
  const bool on_units =
      uses_matrix_units(weight.device(), input.dtype, precision, shape.rows, shape.columns);
  const auto by_patches = [&] {
    weight_gradient_by_patches(target, Packable(gradient), Packable(image), sweeps, precision,
                               on_units);
  };
  if (on_units && suits_halo(target, sweeps)) {
    run_best(gpu::TuningKey::Work::WeightGradient,
             HaloWeightGradient{target, gradient, image, sweeps}, gradient, shape, by_patches);
  } else {
    by_patches();
  }
}

}  // namespace hekla::kernels
