#include "generated/fractional_pooling.h"

#include <ATen/native/FractionalMaxPooling.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/max_pool2d_with_indices.h>
#include <ATen/ops/max_pool3d_with_indices.h>

#include "aten/ops/window/windows.h"

namespace hekla::aten::ops {
namespace {

using at::IntArrayRef;
using at::Tensor;

// Where each of `count` windows begins, up to `last`. `samples` has one number for each plane.
Tensor window_starts(const Tensor& samples, int64_t count, int64_t last) {
  const double step =
      static_cast<double>(last) / static_cast<double>(std::max<int64_t>(count - 1, 1));
  const Tensor own = samples.to(c10::promoteTypes(samples.scalar_type(), at::kFloat)).unsqueeze(-1);
  Tensor starts = at::arange(count, own.options()).add(own).mul_(step).to(at::kLong);
  starts.sub_(own.mul(step).to(at::kLong)).select(-1, -1).fill_(last);
  return starts;
}

// Pools every possible window, then keeps those that the samples choose.
void pool(const Tensor& input, IntArrayRef kernel, const Tensor& samples, const Tensor& out,
          const Tensor& out_indices) {
  const int64_t axes = std::ssize(kernel);
  check_floating(input);
  (axes == 2 ? at::native::fractional_max_pool_check_shape<2>
             : at::native::fractional_max_pool_check_shape<3>)(input, samples);
  if (out.numel() == 0) return;
  const Tensor batch = input.dim() == axes + 1 ? input.unsqueeze(0) : input;
  auto [maxima, indices] = axes == 2 ? at::max_pool2d_with_indices(batch, kernel, 1)
                                     : at::max_pool3d_with_indices(batch, kernel, 1);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const int64_t dim = 2 + axis;
    // PyTorch lists the samples from the last axis in two dimensions, and from the first in three.
    const Tensor own = samples.narrow(0, 0, batch.size(0)).select(2, axes == 2 ? 1 - axis : axis);
    at::DimVector sizes(maxima.sizes());
    sizes[dim] = out.size(axis - axes);
    at::DimVector alone(sizes.size(), 1);
    for (const int64_t kept : {int64_t{0}, int64_t{1}, dim}) alone[kept] = sizes[kept];
    const Tensor starts =
        window_starts(own, sizes[dim], maxima.size(dim) - 1).view(alone).expand(sizes);
    maxima = maxima.gather(dim, starts);
    indices = indices.gather(dim, starts);
  }
  out.copy_(maxima.view(out.sizes()));
  out_indices.copy_(indices.view(out.sizes()));
}

Tensor route(const Tensor& grad, const Tensor& input, IntArrayRef size, const Tensor& indices) {
  const int64_t axes = std::ssize(size);
  check_picture(input, axes);
  check_sizes("grad_output", grad, with_axes(input, size));
  return scatter_to_picks(grad, indices, input, axes);
}

}  // namespace

void fractional_max_pool2d_output(const Tensor& self, IntArrayRef kernel, IntArrayRef /*size*/,
                                  const Tensor& samples, const Tensor& out, const Tensor& indices) {
  pool(self, kernel, samples, out, indices);
}

void fractional_max_pool3d_output(const Tensor& self, int64_t depth, int64_t height, int64_t width,
                                  int64_t /*out_depth*/, int64_t /*out_height*/,
                                  int64_t /*out_width*/, const Tensor& samples, int64_t /*batch*/,
                                  int64_t /*planes*/, int64_t /*in_depth*/, int64_t /*in_height*/,
                                  int64_t /*in_width*/, const Tensor& out, const Tensor& indices) {
  pool(self, {depth, height, width}, samples, out, indices);
}

void fractional_max_pool2d_backward_grad_input(const Tensor& grad, const Tensor& self,
                                               IntArrayRef /*kernel*/, IntArrayRef size,
                                               const Tensor& indices, const Tensor& grad_input) {
  grad_input.copy_(route(grad, self, size, indices));
}

Tensor fractional_max_pool3d_backward(const Tensor& grad, const Tensor& self,
                                      IntArrayRef /*kernel*/, IntArrayRef size,
                                      const Tensor& indices) {
  return route(grad, self, size, indices);
}

Tensor& fractional_max_pool3d_backward_grad_input(const Tensor& grad, const Tensor& self,
                                                  IntArrayRef /*kernel*/, IntArrayRef size,
                                                  const Tensor& indices, Tensor& grad_input) {
  return prepare_result(grad_input, self.sizes(), self).copy_(route(grad, self, size, indices));
}

}  // namespace hekla::aten::ops
