#include "kernels/conv/convolution.h"

#include <algorithm>
#include <numeric>

#include "kernels/conv/depthwise/depthwise.h"
#include "kernels/conv/direct/direct.h"
#include "kernels/conv/joined_phases.h"
#include "kernels/conv/layout/im2col.h"
#include "kernels/conv/layout/packing.h"
#include "kernels/conv/winograd/winograd.h"
#include "kernels/elementwise/copy.h"
#include "kernels/gemm/gemm.h"

namespace hekla::kernels {
namespace {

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

// Leaves out the taps that read nothing but padding, as most do on an image that is smaller than
// they.
void drop_idle_taps(Sweeps& sweeps, View& weight, const View& image) {
  int dim = kFirstSpatialDim;
  for (Sweep& sweep : sweeps) {
    const int64_t last = sweep.first + (sweep.positions - 1) * sweep.stride;
    const int64_t from = divide_up(std::max<int64_t>(-last, 0), sweep.dilation);
    const int64_t end =
        std::min(sweep.taps, divide_up(image.sizes[dim] - sweep.first, sweep.dilation));
    if (from < end) {
      weight = weight.narrow(dim, from, end - from);
      sweep.taps = end - from;
      sweep.first += from * sweep.dilation;
    }
    ++dim;
  }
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

// Runs a convolution's gemm, by a plan that has been chosen or else by the best.
struct Multiplier {
  Precision precision;
  bool on_units;
  std::optional<int> plan;

  void run(gpu::Device& device, const Gemm& problem) const {
    plan ? gemm_on_matrix_units(device, problem, *plan) : gemm(device, problem, precision);
  }
};

// Runs the best plan of a direct kernel, or of `by_im2col`, whose gemm has this result and K.
template <class Direct, class Im2col>
void run_best(gpu::TuningKey::Work work, const Direct& direct, const View& output,
              const Matrices& result, int64_t k, const Im2col& by_im2col) {
  constexpr int kFirstGemmPlan = 1 << 16;
  gpu::Device& device = output.device();
  const gpu::Capabilities& capabilities = device.capabilities();
  gpu::Estimates estimates = direct.estimate();
  // On a software driver the matrix units are only there to be tested.
  if (estimates.empty() || !capabilities.needs_small_tiles) {
    double packing = 0;
    if (needs_packing(direct.image, direct.sweeps))
      packing += packing_cycles(capabilities, direct.image);
    if (work == gpu::TuningKey::Work::Convolution && direct.weight.strides[kChannelDim] != 1) {
      packing += packing_cycles(capabilities, direct.weight);
    }
    for (const gpu::Estimate& each : estimate_on_matrix_units(device, result, k)) {
      estimates.push_back({kFirstGemmPlan + each.choice, each.cost + packing});
    }
  }
  gpu::TuningKey key(work);
  key.add({static_cast<int64_t>(output.dtype), is_readable(direct.image), is_readable(output),
           direct.weight.sizes[kItemDim] % kBlockChannels})
      .add_sizes({result.batch.size(), result.rows.size(), result.columns.size(), k,
                  direct.sweeps.back().positions});
  device.tuner().run_best(estimates, key, [&](int plan) {
    plan >= kFirstGemmPlan ? by_im2col(plan - kFirstGemmPlan) : direct.run(plan);
  });
}

// The image may have more channels than the weight, if they are zero and `on_units` is set.
void correlate_patches(const View& output, const View& image, const Sweeps& sweeps,
                       const View& weight, const std::optional<View>& bias,
                       const Multiplier& multiplier) {
  const int64_t channels = image.sizes[kChannelDim];
  PatchOrder order = natural_order(image);
  Packable filters(weight);
  if (multiplier.on_units) {
    const Matrices direct = filters_of(weight, order);
    if (channels != weight.sizes[kChannelDim] ||
        (direct.vector_width(kNarrowestVector) < kNarrowestVector &&
         channels >= kNarrowestVector)) {
      order = PatchOrder::ChannelsInside;
      filters.pack(channels);
    }
  }
  Gemm problem{pixels_of(output), patches_of(image, sweeps, order),
               filters_of(filters.view(), order).transposed()};
  if (bias) problem.addend = pixels_of(*bias);
  multiplier.run(output.device(), problem);
}

// `image` may be packed on the way, for the next call to use.
void correlate(const View& output, Packable& image, const Sweeps& sweeps, const View& weight,
               const std::optional<View>& bias, Precision precision, bool on_units) {
  const std::optional<View> values = spread(bias, output);
  const auto by_im2col = [&](Packable& source, std::optional<int> plan) {
    if (on_units) pack_for_patches(source, sweeps);
    correlate_patches(output, source.view(), sweeps, weight, values, {precision, on_units, plan});
  };
  if (!on_units && is_depthwise(weight, sweeps)) {
    correlate_depthwise(output, image.view(), sweeps, weight, values);
  } else if (on_units && suits_direct(weight, sweeps)) {
    run_best(gpu::TuningKey::Work::Convolution,
             DirectCorrelation{output, image.view(), sweeps, weight, values}, output,
             pixels_of(output), weight.numel() / output.sizes[kChannelDim], [&](int plan) {
               Packable own(image.view());
               by_im2col(own, plan);
             });
  } else if (!on_units && precision != Precision::Full &&
             winograd::is_faster(output, weight, sweeps)) {
    winograd::correlate(output, image.view(), sweeps, weight, values);
  } else {
    by_im2col(image, std::nullopt);
  }
}

void weight_gradient_by_patches(const View& weight, Packable gradient, Packable image,
                                const Sweeps& sweeps, const Multiplier& multiplier) {
  gpu::Device& device = weight.device();
  const int64_t filters = weight.sizes[kItemDim];
  if (multiplier.on_units) {
    pack_for_patches(image, sweeps);
    if (pixels_of(gradient.view()).vector_width(kNarrowestVector) < kNarrowestVector) {
      gradient.pack(packed_channels(filters));
    }
  }
  const auto sum_into = [&](const View& result) {
    const PatchOrder order = natural_order(image.view());
    multiplier.run(device, {filters_of(result, order),
                            pixels_of(gradient.view().narrow(kChannelDim, 0, filters)).transposed(),
                            patches_of(image.view(), sweeps, order)});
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
    if (channels % kNarrowestVector == 0 &&
        pixels_of(source).vector_width(kNarrowestVector) < kNarrowestVector) {
      pixels.pack(channels);
    }
    if (order == PatchOrder::ChannelsInside && natural_order(weight) != order) {
      filters.pack(weight.sizes[kChannelDim]);
    }
  }
  Gemm problem{patches_of(target, sweeps, order), pixels_of(pixels.view()),
               filters_of(filters.view(), order)};
  if (const std::optional<View> values = spread(bias, target)) {
    problem.addend = patches_of(*values, sweeps, order);
  }
  gemm(target.device(), problem, precision);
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
  View filters = grouped(weight, 0, geometry.groups);
  const Precision precision = precision_of(geometry, output, weight);
  Sweeps sweeps = forward_sweeps(geometry, target, filters);
  drop_idle_taps(sweeps, filters, grouped(input, 1, geometry.groups));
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
  if (prefers_joined_phases(geometry, target, filters, phases)) {
    join_phases(geometry, target, image, filters, spread(bias, target), precision);
    return;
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
  const Matrices filters = filters_of(target, natural_order(target));
  const bool on_units = uses_matrix_units(weight.device(), input.dtype, precision,
                                          filters.rows.size(), filters.columns.size());
  const auto by_im2col = [&](std::optional<int> plan) {
    weight_gradient_by_patches(target, Packable(gradient), Packable(image), sweeps,
                               {precision, on_units, plan});
  };
  if (on_units && suits_direct(target, sweeps)) {
    run_best(gpu::TuningKey::Work::WeightGradient,
             DirectWeightGradient{target, gradient, image, sweeps}, gradient, filters,
             pixel_count(gradient), by_im2col);
  } else if (!on_units && precision != Precision::Full &&
             winograd::is_faster(gradient, target, sweeps)) {
    winograd::weight_gradient(target, gradient, image, sweeps);
  } else {
    by_im2col(std::nullopt);
  }
}

}  // namespace hekla::kernels
