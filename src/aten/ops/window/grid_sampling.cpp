#include "generated/grid_sampling.h"

#include "aten/ops/window/grids.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using Gradients = std::tuple<Tensor, Tensor>;

kernels::GridUnits units_of(bool aligns_corners) {
  return aligns_corners ? kernels::GridUnits::CornerCentres : kernels::GridUnits::Edges;
}

}  // namespace

Tensor grid_sampler_2d(const Tensor& input, const Tensor& grid, int64_t mode, int64_t padding,
                       bool aligns) {
  return sample_grid(input, grid, {2, mode, padding, units_of(aligns)});
}

Tensor grid_sampler_3d(const Tensor& input, const Tensor& grid, int64_t mode, int64_t padding,
                       bool aligns) {
  return sample_grid(input, grid, {3, mode, padding, units_of(aligns)});
}

Gradients grid_sampler_2d_backward(const Tensor& grad, const Tensor& input, const Tensor& grid,
                                   int64_t mode, int64_t padding, bool aligns,
                                   std::array<bool, 2> needs) {
  return sample_grid_backward(grad, input, grid, {2, mode, padding, units_of(aligns)}, needs[0]);
}

Gradients grid_sampler_3d_backward(const Tensor& grad, const Tensor& input, const Tensor& grid,
                                   int64_t mode, int64_t padding, bool aligns,
                                   std::array<bool, 2> needs) {
  return sample_grid_backward(grad, input, grid, {3, mode, padding, units_of(aligns)}, needs[0]);
}

}  // namespace hekla::aten::ops
