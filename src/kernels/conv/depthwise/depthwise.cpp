#include "kernels/conv/depthwise/depthwise.h"

#include <algorithm>
#include <cstdlib>

#include "gpu/launch.h"
#include "kernels/core/indexing.h"
#include "kernels/elementwise/copy.h"
#include "kernels/fusion/defer.h"
#include "kernels/reduce/reductions.h"

namespace hekla::kernels {
namespace {

constexpr int64_t kMostChannels = 2;
// The kernels are specialised on the taps and the stride along a run.
constexpr int64_t kMostRunTaps = 11;
constexpr int64_t kMostRunStride = 2;
// A longer run shares more of its loads between results, and takes more registers.
constexpr int64_t kLongRun = 8;
constexpr int64_t kShortRun = 7;
// In channels last a thread takes a vector of groups, since issuing loads bounds the kernel. With
// fewer products, the launch that reorders the weight for that costs more than it saves.
constexpr int64_t kGroupVectorBytes = 8;
constexpr int64_t kFewestReorderedProducts = int64_t{1} << 25;
constexpr int64_t kThreadsPerCore = 2048;
constexpr int64_t kMostRunsPerThread = 512;

// Runs go across rows, so that neighbouring threads take neighbouring elements in either format.
int run_axis(const Sweeps& sweeps) { return std::max(static_cast<int>(sweeps.size()) - 2, 0); }

bool has_vectors_of_groups(const View& view, int64_t width) {
  int64_t bits = view.sizes[kGroupDim] | static_cast<int64_t>(view.address) / size_of(view.dtype);
  for (int dim = 0; dim < view.rank(); ++dim) {
    if (dim != kGroupDim && view.sizes[dim] > 1) bits |= view.strides[dim];
  }
  return view.strides[kGroupDim] == 1 && bits % width == 0;
}

// How far one step along a dimension of the work moves in each of depthwise.glsl's operands.
struct Steps {
  int64_t output = 0;
  int64_t image = 0;
  int64_t guard = 0;
  int64_t weight = 0;  // For the weight's gradient, in the partial sums.
  int64_t extra = 0;   // In the bias, or for the weight's gradient through the runs of the batch.
  int64_t row = 0;     // Along the output's run axis.
};

// The dimensions that threads are spread over, and those that each loops over.
class Division {
 public:
  Division(const View& output, const View& image, const Sweeps& sweeps)
      : output_(output), image_(image), sweep_(sweeps[run_axis(sweeps)]) {
    run_dim = kFirstSpatialDim + run_axis(sweeps);
    run = round_up(sweep_.positions, kShortRun) < round_up(sweep_.positions, kLongRun) ? kShortRun
                                                                                       : kLongRun;
    for (int dim = kFirstSpatialDim; dim < image.rank(); ++dim) {
      const Sweep& sweep = sweeps[dim - kFirstSpatialDim];
      guard_steps_.push_back(dim == run_dim ? 0 : guard_against(guard_, sweep, image.sizes[dim]));
      guard_.offset += sweep.first * image.strides[dim];
    }
    threads.strides.resize(kOperands);
  }

  [[nodiscard]] int64_t guard_step(int dim) const { return guard_steps_[dim - kFirstSpatialDim]; }

  void spread(int64_t size, const Steps& steps) {
    threads.sizes.push_back(size);
    int operand = 0;
    for (const int64_t step :
         {steps.output, steps.image, steps.guard, steps.weight, steps.extra, steps.row}) {
      threads.strides[operand++].push_back(step);
    }
  }

  [[nodiscard]] IndexWidth width(const View& weight) const {
    return IndexWidth(std::max({output_.numel(), output_.extent(), image_.extent(), weight.extent(),
                                threads.count(), guard_.is_wide() ? int64_t{1} << 32 : 0}));
  }

  // Appends the struct Runs.
  void describe(gpu::Launch& launch, IndexWidth width, int64_t groups_at_once = 1) {
    threads.merge();
    width.define(launch);
    launch.define("TYPE", glsl_name(image_.dtype))
        .define("WIDTH", groups_at_once)
        .define("RUN", run)
        .define("TAPS", sweep_.taps)
        .define("STRIDE", sweep_.stride)
        .define("RANK", threads.kernel_rank());
    for (const int64_t value : {threads.count(), sweep_.positions, image_.sizes[run_dim],
                                sweep_.first, output_.strides[run_dim], image_.strides[run_dim]}) {
      width.push(launch, value);
    }
    guard_.push(launch, width);
    threads.push(launch, width);
  }

  int run_dim;
  int64_t run;
  Indexer threads{Dims{}};

 private:
  static constexpr size_t kOperands = 6;

  const View& output_;
  const View& image_;
  Sweep sweep_;
  Guard guard_;
  Dims guard_steps_;
};

}  // namespace

bool is_depthwise(const View& weight, const Sweeps& sweeps) {
  const Sweep& sweep = sweeps[run_axis(sweeps)];
  return std::max(weight.sizes[kItemDim], weight.sizes[kChannelDim]) <= kMostChannels &&
         sweep.taps <= kMostRunTaps && sweep.stride <= kMostRunStride &&
         (std::abs(sweep.dilation) == 1 || sweep.taps == 1) && sweep.positions > 1 &&
         weight.sizes[kGroupDim] > 1;
}

void correlate_depthwise(const View& output, const View& image, const Sweeps& sweeps,
                         const View& weight, const std::optional<View>& bias) {
  if (const Sweep& sweep = sweeps[run_axis(sweeps)]; sweep.dilation < 0) {
    Sweeps forwards = sweeps;
    forwards[run_axis(sweeps)].first += (sweep.taps - 1) * sweep.dilation;
    forwards[run_axis(sweeps)].dilation *= -1;
    correlate_depthwise(output, image, forwards, weight.flip(kFirstSpatialDim + run_axis(sweeps)),
                        bias);
    return;
  }
  int64_t at_once = kGroupVectorBytes / size_of(image.dtype);
  if (at_once == 1 || !has_vectors_of_groups(image, at_once) ||
      !has_vectors_of_groups(output, at_once) ||
      output.numel() * (weight.numel() / weight.sizes[kGroupDim]) < kFewestReorderedProducts) {
    at_once = 1;
  } else if (!has_vectors_of_groups(weight, at_once)) {
    const int last = weight.rank() - 1;
    const Temporary storage(weight.device(), weight.dtype, weight.transpose(kGroupDim, last).sizes);
    const View reordered = storage.view().transpose(kGroupDim, last);
    copy(reordered, weight);
    correlate_depthwise(output, image, sweeps, reordered, bias);
    return;
  }
  Division division(output, image, sweeps);
  const auto bias_step = [&](int dim) { return bias ? bias->strides[dim] : 0; };
  division.spread(output.sizes[kGroupDim] / at_once,
                  {at_once * output.strides[kGroupDim], at_once * image.strides[kGroupDim], 0,
                   at_once * weight.strides[kGroupDim], at_once * bias_step(kGroupDim)});
  division.spread(output.sizes[kItemDim], {output.strides[kItemDim], image.strides[kItemDim]});
  division.spread(output.sizes[kChannelDim], {output.strides[kChannelDim], 0, 0,
                                              weight.strides[kItemDim], bias_step(kChannelDim)});
  Axis image_taps(weight.sizes[kChannelDim], image.strides[kChannelDim]);
  Axis weight_taps(weight.sizes[kChannelDim], weight.strides[kChannelDim]);
  for (int dim = kFirstSpatialDim; dim < output.rank(); ++dim) {
    const Sweep& sweep = sweeps[dim - kFirstSpatialDim];
    const int64_t count = dim == division.run_dim ? division.run : 1;
    const int64_t step = division.guard_step(dim);
    division.spread(divide_up(sweep.positions, count),
                    {.output = count * output.strides[dim],
                     .image = count * sweep.stride * image.strides[dim],
                     .guard = sweep.stride * step,
                     .row = dim == division.run_dim ? count : 0});
    if (dim == division.run_dim) continue;
    image_taps.add({sweep.taps, sweep.dilation * image.strides[dim], sweep.dilation * step});
    weight_taps.add({sweep.taps, weight.strides[dim]});
  }
  division.threads.sort();

  const IndexWidth width = division.width(weight);
  gpu::Launch launch(output.device(), "kernels/conv/depthwise/forward.glsl");
  launch.define("HAS_BIAS", bias.has_value())
      .define("IMAGE_TAP_RANK", image_taps.rank())
      .define("WEIGHT_TAP_RANK", weight_taps.rank())
      .writes(output)
      .reads(image)
      .reads(weight)
      .reads(bias ? gpu::Range(*bias) : gpu::Range())
      .computes(2.0 * static_cast<double>(output.numel()) *
                static_cast<double>(weight_taps.size() * weight.sizes[division.run_dim]));
  division.describe(launch, width, at_once);
  for (const int64_t value :
       {weight_taps.size(), weight.strides[division.run_dim], bias_step(kGroupDim)}) {
    width.push(launch, value);
  }
  image_taps.push(launch, width, true);
  weight_taps.push(launch, width);
  fusion::dispatch_producer(launch, divide_up(division.threads.count(), gpu::kDefaultWorkgroupSize),
                            output, output.dtype, output.numel(), static_cast<int>(at_once),
                            /*takes_generated=*/true);
}

// Each thread sums the taps along one run axis over its share of the batch's runs. The reduce
// engine then adds up the threads.
void depthwise_weight_gradient(const View& weight, const View& gradient, const View& image,
                               const Sweeps& sweeps) {
  gpu::Device& device = weight.device();
  Division division(gradient, image, sweeps);
  const int run_dim = division.run_dim;
  const int64_t runs_per_item = divide_up(gradient.sizes[run_dim], division.run);
  const int64_t runs = gradient.sizes[kItemDim] * runs_per_item;
  int64_t places = 1;
  for (int dim = kFirstSpatialDim; dim < gradient.rank(); ++dim) {
    if (dim != run_dim) places *= gradient.sizes[dim];
  }
  const int64_t threads_per_share = weight.numel() / weight.sizes[run_dim] * places;
  const int64_t runs_per_thread = std::clamp<int64_t>(
      runs * threads_per_share / (device.capabilities().core_count * kThreadsPerCore), 1,
      std::min(runs, kMostRunsPerThread));
  const int64_t shares = divide_up(runs, runs_per_thread);

  Dims sizes = weight.sizes;
  sizes.push_back(shares * places);
  const Temporary storage(device, value_type(weight.dtype), sizes);
  const View& partials = storage.view();
  division.spread(weight.sizes[kGroupDim], {gradient.strides[kGroupDim], image.strides[kGroupDim],
                                            0, partials.strides[kGroupDim]});
  division.spread(weight.sizes[kItemDim],
                  {gradient.strides[kChannelDim], 0, 0, partials.strides[kItemDim]});
  int64_t place_step = places;
  for (int dim = kFirstSpatialDim; dim < gradient.rank(); ++dim) {
    if (dim == run_dim) continue;
    const Sweep& sweep = sweeps[dim - kFirstSpatialDim];
    place_step /= sweep.positions;
    division.spread(sweep.positions, {gradient.strides[dim], sweep.stride * image.strides[dim],
                                      sweep.stride * division.guard_step(dim), place_step});
  }
  // The other taps of the same elements come soon after, while those are still in the cache.
  division.threads.sort();
  const Indexer dense = division.threads;
  while (division.threads.rank() > 1) division.threads.erase(1);
  division.spread(weight.sizes[kChannelDim],
                  {0, image.strides[kChannelDim], 0, partials.strides[kChannelDim]});
  for (int dim = kFirstSpatialDim; dim < gradient.rank(); ++dim) {
    if (dim == run_dim) continue;
    const Sweep& sweep = sweeps[dim - kFirstSpatialDim];
    division.spread(sweep.taps, {0, sweep.dilation * image.strides[dim],
                                 sweep.dilation * division.guard_step(dim), partials.strides[dim]});
  }
  for (int dim = 1; dim < dense.rank(); ++dim) {
    division.spread(dense.sizes[dim], {dense.strides[0][dim], dense.strides[1][dim],
                                       dense.strides[2][dim], dense.strides[3][dim]});
  }
  division.spread(shares, {.weight = places, .extra = runs_per_thread});

  const IndexWidth width = division.width(partials);
  gpu::Launch launch(device, "kernels/conv/depthwise/weight_gradient.glsl");
  launch.define("PARTIAL", glsl_name(partials.dtype))
      .reads(gradient)
      .reads(image)
      .writes(partials)
      .computes(2.0 * static_cast<double>(threads_per_share * runs) *
                static_cast<double>(division.run * weight.sizes[run_dim]));
  division.describe(launch, width);
  for (const int64_t value : {runs, runs_per_thread, gradient.strides[kItemDim],
                              image.strides[kItemDim], partials.strides[run_dim]}) {
    width.push(launch, value);
  }
  width.push_divisor(launch, runs_per_item);
  launch.dispatch(divide_up(division.threads.count(), gpu::kDefaultWorkgroupSize));

  const Temporary totals(device, partials.dtype, weight.sizes);
  sum(totals.view(), partials, Axes::only(weight.rank()));
  copy(weight, totals.view());
}

}  // namespace hekla::kernels
