#include "aten/ops/window/grids.h"

#include <ATen/native/GridSamplerUtils.h>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/core/versions.h"
#include "aten/ops/index/lookups.h"

namespace hekla::aten {
namespace {

using at::Tensor;

kernels::GridSampling checked(const Tensor& input, const Tensor& grid, const GridOptions& options) {
  // PyTorch numbers its modes: linear, nearest, cubic.
  constexpr std::array kTapsByMode{2, 1, 4};
  at::native::check_grid_sampler_common(input, grid);
  if (options.axes == 2) {
    at::native::check_grid_sampler_2d(input, grid);
  } else {
    at::native::check_grid_sampler_3d(input, grid HEKLA_GRID_MODE_ARGUMENT(options.mode));
  }
  check_floating(input);
  TORCH_CHECK(input.dtype() == grid.dtype(),
              "grid_sampler(): expected input and grid to have same ", "dtype, but input has ",
              input.dtype(), " and grid has ", grid.dtype());
  TORCH_CHECK(
      std::min(options.mode, options.padding) >= 0 && std::max(options.mode, options.padding) <= 2,
      "grid_sampler(): the interpolation and padding modes must be 0, 1 or 2, but got ",
      options.mode, " and ", options.padding);
  return {view_of(input), view_of(grid), kTapsByMode[options.mode],
          static_cast<int>(options.padding), options.units};
}

at::DimVector sizes_of_samples(const Tensor& input, const Tensor& grid) {
  at::DimVector sizes{input.size(0), input.size(1)};
  sizes.append(grid.sizes().begin() + 1, grid.sizes().end() - 1);
  return sizes;
}

// Adds each tap's share of the gradient to its place, through the scatter engine. `places` and
// `weights` have a batch, points and taps.
Tensor spread_listed(const Tensor& grad, const Tensor& places, const Tensor& weights,
                     const Tensor& input) {
  const int64_t plane = c10::multiply_integers(input.sizes().slice(2));
  const Tensor rows = grad.flatten(2).transpose(1, 2).unsqueeze(2);
  const Tensor shares = rows.contiguous().mul(weights.unsqueeze(3)).flatten(1, 2);
  const Tensor sums = weights.new_zeros({input.size(0), plane + 1, input.size(1)});
  scatter_along(sums, 1, places.flatten(1).unsqueeze(2).expand(shares.sizes()), shares,
                kernels::Action::Sum);
  return input.new_empty(input.sizes())
      .copy_(sums.narrow(1, 0, plane).transpose(1, 2).view(input.sizes()));
}

}  // namespace

Tensor sample_grid(const Tensor& input, const Tensor& grid, const GridOptions& options) {
  const kernels::GridSampling sampling = checked(input, grid, options);
  Tensor samples = input.new_empty(sizes_of_samples(input, grid));
  kernels::grid_sample(view_of(samples), sampling);
  return samples;
}

std::tuple<Tensor, Tensor> sample_grid_backward(const Tensor& grad, const Tensor& input,
                                                const Tensor& grid, const GridOptions& options,
                                                bool needs_input_gradient) {
  const kernels::GridSampling sampling = checked(input, grid, options);
  check_sizes("grad_output", grad, sizes_of_samples(input, grid));
  TORCH_CHECK(grad.dtype() == input.dtype(), "grid_sampler(): expected a gradient of dtype ",
              input.dtype(), ", but got ", grad.dtype());
  const Tensor grad_grid = grid.new_empty(grid.sizes());
  const auto run = [&](const kernels::PictureGradient& gradient) {
    kernels::grid_sample_backward(view_of(grad_grid), gradient, view_of(grad), sampling);
  };
  if (!needs_input_gradient) {
    run({});
    return {Tensor(), grad_grid};
  }
  const at::ScalarType wide = c10::promoteTypes(input.scalar_type(), at::kFloat);
  if (wide == at::kFloat && wanted_sequence() == kernels::Sequence::Any &&
      gpu_of(input).capabilities().float32_atomic_add) {
    const Tensor sums = input.new_zeros(input.sizes(), wide);
    run({.sums = view_of(sums)});
    return {sums.to(input.scalar_type()), grad_grid};
  }
  const int64_t taps = sampling.taps * sampling.taps * (options.axes == 3 ? sampling.taps : 1);
  const Tensor places = input.new_empty(
      {input.size(0), c10::multiply_integers(grad.sizes().slice(2)), taps}, at::kLong);
  const Tensor weights = input.new_empty(places.sizes(), wide);
  run({.places = view_of(places), .weights = view_of(weights)});
  return {spread_listed(grad, places, weights, input), grad_grid};
}

}  // namespace hekla::aten
