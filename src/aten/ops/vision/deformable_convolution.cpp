// torchvision's deformable convolution: sampling at the displaced taps, then a matrix product.
// It computes in float32 at least, since 16 bits cannot place a tap in a large picture.
#include <ATen/ops/arange.h>
#include <ATen/ops/matmul.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <torch/library.h>

#include <array>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/ops/window/grids.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using Pair = std::array<int64_t, 2>;

constexpr GridOptions kAtPixels{
    .axes = 2, .mode = 0, .padding = 0, .units = kernels::GridUnits::Pixels};

// The operands of one call, with each offset group of each picture as a picture of its own.
struct Deformation {
  Deformation(const Tensor& input, const Tensor& weight, const Tensor& offset, const Tensor& mask,
              const std::array<Pair, 3>& stride_padding_dilation, int64_t groups,
              int64_t offset_groups, bool uses_mask)
      : dtype(c10::promoteTypes(input.scalar_type(), at::kFloat)), groups(groups) {
    const auto& [stride, padding, dilation] = stride_padding_dilation;
    check_floating(input);
    TORCH_CHECK(input.dim() == 4 && weight.dim() == 4 && groups > 0 && offset_groups > 0 &&
                    weight.size(1) * groups == input.size(1) && weight.size(0) % groups == 0 &&
                    input.size(1) % offset_groups == 0,
                gpu::current_operator(), ": the input ", input.sizes(), " and weight ",
                weight.sizes(), " do not fit ", groups, " groups and ", offset_groups,
                " offset groups");
    Pair size{};
    for (const int axis : {0, 1}) {
      const int64_t reach = (weight.size(2 + axis) - 1) * dilation[axis] + 1;
      const int64_t room = input.size(2 + axis) + 2 * padding[axis] - reach;
      TORCH_CHECK(stride[axis] > 0 && dilation[axis] > 0 && padding[axis] >= 0 && room >= 0,
                  gpu::current_operator(),
                  ": the stride and dilation must be positive, the "
                  "padding must not be negative, and the kernel must fit the padded input");
      size[axis] = room / stride[axis] + 1;
    }
    batch = input.size(0);
    const int64_t count = batch * offset_groups;
    const int64_t taps = weight.size(2) * weight.size(3);
    output_sizes = {batch, weight.size(0), size[0], size[1]};
    check_sizes("offset", offset, {batch, offset_groups * taps * 2, size[0], size[1]});

    // An offset lists the row first, and a grid the column.
    const Tensor places = offset.to(dtype)
                              .reshape({count, weight.size(2), weight.size(3), 2, size[0], size[1]})
                              .flip(3);
    for (const int axis : {0, 1}) {
      const Tensor in_kernel =
          at::arange(weight.size(2 + axis), places.options()).mul(dilation[axis]);
      const Tensor starts =
          at::arange(size[axis], places.options()).mul(stride[axis]).sub(padding[axis]);
      const Tensor regular = in_kernel.view({-1, 1, 1}).add(starts);
      places.select(3, 1 - axis).add_(axis == 0 ? regular.unsqueeze(3) : regular);
    }
    grid = places.reshape({count, taps, 2, size[0] * size[1]}).transpose(2, 3);
    pictures = input.to(dtype).reshape(
        {count, input.size(1) / offset_groups, input.size(2), input.size(3)});
    filters = weight.to(dtype).reshape({groups, weight.size(0) / groups, weight.size(1) * taps});
    samples = sample_grid(pictures, grid, kAtPixels);
    if (!uses_mask) return;
    check_sizes("mask", mask, {batch, offset_groups * taps, size[0], size[1]});
    factors = mask.to(dtype).reshape({count, 1, taps, grid.size(2)});
  }

  // The matrices that the filters multiply.
  [[nodiscard]] Tensor columns() const {
    return (factors.defined() ? samples.mul(factors) : samples)
        .reshape({batch, groups, filters.size(2), grid.size(2)});
  }

  at::ScalarType dtype;
  int64_t groups;
  int64_t batch = 0;
  at::DimVector output_sizes;
  Tensor grid;
  Tensor pictures;
  Tensor filters;
  Tensor samples;
  Tensor factors;
};

Tensor deform_conv2d(const Tensor& input, const Tensor& weight, const Tensor& offset,
                     const Tensor& mask, const Tensor& bias, int64_t stride_h, int64_t stride_w,
                     int64_t pad_h, int64_t pad_w, int64_t dilation_h, int64_t dilation_w,
                     int64_t groups, int64_t offset_groups, bool uses_mask) {
  const gpu::OperatorScope scope("torchvision::deform_conv2d");
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const Deformation parts(input, weight, offset, mask,
                          {{{stride_h, stride_w}, {pad_h, pad_w}, {dilation_h, dilation_w}}},
                          groups, offset_groups, uses_mask);
  return at::matmul(parts.filters, parts.columns())
      .reshape(parts.output_sizes)
      .add_(bias.view({weight.size(0), 1, 1}))
      .to(input.scalar_type());
}

std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor> deform_conv2d_backward(
    const Tensor& grad, const Tensor& input, const Tensor& weight, const Tensor& offset,
    const Tensor& mask, const Tensor& bias, int64_t stride_h, int64_t stride_w, int64_t pad_h,
    int64_t pad_w, int64_t dilation_h, int64_t dilation_w, int64_t groups, int64_t offset_groups,
    bool uses_mask) {
  const gpu::OperatorScope scope("torchvision::_deform_conv2d_backward");
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const Deformation parts(input, weight, offset, mask,
                          {{{stride_h, stride_w}, {pad_h, pad_w}, {dilation_h, dilation_w}}},
                          groups, offset_groups, uses_mask);
  check_sizes("grad", grad, parts.output_sizes);
  const auto like = [](const Tensor& model, const Tensor& gradient) {
    return gradient.reshape(model.sizes()).to(model.scalar_type());
  };
  const Tensor rows =
      grad.to(parts.dtype)
          .reshape({parts.batch, groups, parts.filters.size(1), parts.grid.size(2)});
  const Tensor grad_weight = at::matmul(rows, parts.columns().mT()).sum(0);
  const Tensor grad_samples = at::matmul(parts.filters.mT(), rows).reshape(parts.samples.sizes());
  const Tensor grad_mask =
      uses_mask ? grad_samples.mul(parts.samples).sum(1) : mask.new_zeros(mask.sizes());
  if (uses_mask) grad_samples.mul_(parts.factors);
  const auto [grad_input, grad_grid] =
      sample_grid_backward(grad_samples, parts.pictures, parts.grid, kAtPixels, true);
  return {like(input, grad_input), like(weight, grad_weight),
          like(offset, grad_grid.transpose(2, 3).flip(2)), like(mask, grad_mask),
          like(bias, rows.sum(at::IntArrayRef{0, 3}))};
}

TORCH_LIBRARY_IMPL(torchvision, PrivateUse1, library) {
  library.impl("deform_conv2d", &deform_conv2d);
  library.impl("_deform_conv2d_backward", &deform_conv2d_backward);
}

}  // namespace
}  // namespace hekla::aten::ops
