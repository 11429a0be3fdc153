#include "kernels/window/grid_sample.h"

#include <algorithm>

#include "kernels/window/window.h"

namespace hekla::kernels {
namespace {

// Channels are split into runs until each core has this many threads. Longer runs share a point's
// taps more widely.
constexpr int64_t kThreadsPerCore = 4096;
constexpr double kOperationsPerSample = 64;

void launch_sampling(const View& samples, const GridSampling& sampling, const View* grad_grid,
                     const PictureGradient& grad_picture) {
  const View& picture = sampling.picture;
  const int axes = picture.rank() - 2;
  const int64_t points = sampling.grid.numel() / axes;
  const int64_t channels = picture.sizes[1];
  gpu::Launch launch(sampling.grid.device(), "kernels/window/grid_sample.glsl");
  const int64_t wanted = kThreadsPerCore * launch.device().capabilities().core_count;
  const int64_t run_length = std::max<int64_t>(
      grad_grid != nullptr ? channels : divide_up(channels, divide_up(wanted, points)), 1);
  const int64_t runs = std::max<int64_t>(divide_up(channels, run_length), 1);

  // With its coordinates in the place of channels, the grid has the shape of the samples.
  View grid = sampling.grid;
  for (int dim = axes + 1; dim > 1; --dim) grid = grid.transpose(dim, dim - 1);
  const Dims spread_strides =
      grad_picture.sums ? grad_picture.sums->strides : contiguous_strides(picture.sizes);
  const IndexWidth width = IndexWidth::covering({&picture, &samples, &grid});
  const auto range_of = [](const std::optional<View>& view) { return view ? *view : gpu::Range{}; };

  launch.define("PASS", grad_grid != nullptr)
      .define("ELEMENT", glsl_name(picture.dtype))
      .define("WEIGHT", glsl_name(value_type(picture.dtype)))
      .define("AXES", axes)
      .define("TAPS", sampling.taps)
      .define("ADDS", grad_picture.sums.has_value())
      .define("LISTS", grad_picture.places.has_value());
  width.define(launch);
  launch.reads(picture);
  grad_grid != nullptr ? launch.reads(samples) : launch.writes(samples);
  launch.reads(grid).writes(range_of(grad_picture.sums ? grad_picture.sums : grad_picture.places));
  launch.writes(grad_grid != nullptr ? *grad_grid : gpu::Range{});
  launch.writes(range_of(grad_picture.weights));
  for (const int64_t value : {points * runs, channels, run_length}) width.push(launch, value);
  width.push_divisor(launch, runs);
  for (const int64_t size : axis_sizes(grid)) width.push_divisor(launch, size);
  for (const int64_t size : axis_sizes(picture)) width.push(launch, size);
  for (int dim = 0; dim < picture.rank(); ++dim) {
    for (const int64_t stride :
         {picture.strides[dim], samples.strides[dim], grid.strides[dim], spread_strides[dim]}) {
      width.push(launch, stride);
    }
  }
  launch.push<int32_t>(sampling.padding).push(static_cast<int32_t>(sampling.units));
  launch.computes(static_cast<double>(samples.numel()) * kOperationsPerSample)
      .dispatch(divide_up(points * runs, gpu::kDefaultWorkgroupSize));
}

}  // namespace

void grid_sample(const View& samples, const GridSampling& sampling) {
  if (!samples.empty()) launch_sampling(samples, sampling, nullptr, {});
}

void grid_sample_backward(const View& grad_grid, const PictureGradient& grad_picture,
                          const View& grad_samples, const GridSampling& sampling) {
  if (!grad_grid.empty()) launch_sampling(grad_samples, sampling, &grad_grid, grad_picture);
}

}  // namespace hekla::kernels
