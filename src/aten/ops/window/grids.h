// Checks, allocates and runs the sampling of pictures at the points of a grid.
#pragma once

#include <ATen/core/Tensor.h>

#include <tuple>

#include "kernels/window/grid_sample.h"

namespace hekla::aten {

// `mode` and `padding` are the numbers that PyTorch's grid_sampler takes.
struct GridOptions {
  int64_t axes;
  int64_t mode;
  int64_t padding;
  kernels::GridUnits units;
};

at::Tensor sample_grid(const at::Tensor& input, const at::Tensor& grid, const GridOptions& options);

// The gradients of the input, if it is needed, and of the grid.
std::tuple<at::Tensor, at::Tensor> sample_grid_backward(const at::Tensor& grad,
                                                        const at::Tensor& input,
                                                        const at::Tensor& grid,
                                                        const GridOptions& options,
                                                        bool needs_input_gradient);

}  // namespace hekla::aten
