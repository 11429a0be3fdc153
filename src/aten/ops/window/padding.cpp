#include "generated/padding.h"

#include <ATen/OpMathType.h>

#include <algorithm>

#include "aten/ops/window/windows.h"
#include "kernels/window/pad.h"

namespace hekla::aten::ops {
namespace {

using at::IntArrayRef;
using at::Tensor;
using enum kernels::Border;

// PyTorch lists the padding before and after each axis, from the last axis.
struct Padding {
  Padding(kernels::Border border, int64_t axes, const Tensor& input, IntArrayRef padding)
      : border(border), axes(axes), sizes(input.sizes()) {
    TORCH_CHECK(std::ssize(padding) == 2 * axes, "padding size is expected to be ", 2 * axes,
                ", but got: ", padding.size());
    check_picture(input, axes);
    for (int64_t inner = axes - 1; inner >= 0; --inner) {
      const IntArrayRef pair = padding.slice(2 * inner, 2);
      int64_t& size = sizes[input.dim() - 1 - inner];
      TORCH_CHECK(border != Reflect || std::max(pair[0], pair[1]) < size, gpu::current_operator(),
                  ": Padding size should be less than the corresponding input dimension, but got: "
                  "padding ",
                  padding, " for input ", input.sizes());
      size += pair[0] + pair[1];
      TORCH_CHECK(size >= 0, gpu::current_operator(), ": the input ", input.sizes(),
                  " is too small for the padding ", padding);
      before.push_back(pair[0]);
    }
  }

  void run(kernels::Pass pass, const Tensor& target, const Tensor& source) const {
    for_each_part(target, source, [&](const Tensor& to, const Tensor& from) {
      kernels::pad(pass, WindowViews(axes, to, from), border, before);
    });
  }

  kernels::Border border;
  int64_t axes;
  at::DimVector sizes;
  kernels::Dims before;
};

// PyTorch's `meta` leaves the memory format to the kernel.
void follow_format(const Tensor& result, const Tensor& input, int64_t axes) {
  if (result.is_contiguous()) {
    result.unsafeGetTensorImpl()->empty_tensor_restride(format_of(input, axes));
  }
}

Tensor forward(kernels::Border border, int64_t axes, const Tensor& input, IntArrayRef amounts,
               Tensor out = {}) {
  const Padding padding(border, axes, input, amounts);
  follow_format(prepare_result(out, padding.sizes, input), input, axes);
  padding.run(kernels::Pass::Forward, out, input);
  return out;
}

// An edge's thread sums all that repeats it. Beyond this many terms, reductions do that sooner.
constexpr int64_t kMostRepeats = 1024;

bool has_wide_margins(const Tensor& input, IntArrayRef amounts) {
  int64_t repeats = 1;
  for (int64_t inner = 0; inner < std::ssize(amounts) / 2; ++inner) {
    const auto [least, most] = std::ranges::minmax(amounts.slice(2 * inner, 2));
    if (least < 0 || input.size(-1 - inner) == 0) return false;
    repeats *= most + 1;
  }
  return repeats > kMostRepeats;
}

// The gradient of replication, one axis at a time.
Tensor fold_margins(Tensor gradient, IntArrayRef amounts) {
  const at::ScalarType wide = at::toOpMathType(gradient.scalar_type());
  for (int64_t inner = 0; inner < std::ssize(amounts) / 2; ++inner) {
    const int64_t dim = -1 - inner;
    const int64_t start = amounts[2 * inner];
    const int64_t end = gradient.size(dim) - amounts[2 * inner + 1];
    const Tensor folded = gradient.slice(dim, start, end).to(wide, false, /*copy=*/true);
    folded.select(dim, 0).add_(gradient.slice(dim, 0, start).sum(dim, false, wide));
    folded.select(dim, -1).add_(gradient.slice(dim, end).sum(dim, false, wide));
    gradient = folded;
  }
  return gradient;
}

Tensor backward(kernels::Border border, int64_t axes, const Tensor& grad_output,
                const Tensor& input, IntArrayRef amounts, Tensor grad_input = {}) {
  const Padding padding(border, axes, input, amounts);
  if (!grad_output.is_complex()) check_floating(grad_output);
  check_sizes("grad_output", grad_output, padding.sizes);
  follow_format(prepare_result(grad_input, input.sizes(), input), input, axes);
  if (border == Replicate && has_wide_margins(input, amounts)) {
    return grad_input.copy_(fold_margins(grad_output, amounts));
  }
  padding.run(kernels::Pass::Backward, grad_input, grad_output);
  return grad_input;
}

}  // namespace

void reflection_pad1d_out(const Tensor& self, IntArrayRef padding, const Tensor& out) {
  forward(Reflect, 1, self, padding, out);
}

void reflection_pad1d_backward_grad_input(const Tensor& grad, const Tensor& self,
                                          IntArrayRef padding, const Tensor& out) {
  backward(Reflect, 1, grad, self, padding, out);
}

Tensor reflection_pad2d(const Tensor& self, IntArrayRef padding) {
  return forward(Reflect, 2, self, padding);
}

Tensor& reflection_pad2d_out(const Tensor& self, IntArrayRef padding, Tensor& out) {
  forward(Reflect, 2, self, padding, out);
  return out;
}

Tensor reflection_pad2d_backward(const Tensor& grad, const Tensor& self, IntArrayRef padding) {
  return backward(Reflect, 2, grad, self, padding);
}

Tensor& reflection_pad2d_backward_grad_input(const Tensor& grad, const Tensor& self,
                                             IntArrayRef padding, Tensor& out) {
  backward(Reflect, 2, grad, self, padding, out);
  return out;
}

void reflection_pad3d_out(const Tensor& self, IntArrayRef padding, const Tensor& out) {
  forward(Reflect, 3, self, padding, out);
}

void reflection_pad3d_backward_grad_input(const Tensor& grad, const Tensor& self,
                                          IntArrayRef padding, const Tensor& out) {
  backward(Reflect, 3, grad, self, padding, out);
}

void replication_pad1d_out(const Tensor& self, IntArrayRef padding, const Tensor& out) {
  forward(Replicate, 1, self, padding, out);
}

void replication_pad1d_backward_grad_input(const Tensor& grad, const Tensor& self,
                                           IntArrayRef padding, const Tensor& out) {
  backward(Replicate, 1, grad, self, padding, out);
}

void replication_pad2d_out(const Tensor& self, IntArrayRef padding, const Tensor& out) {
  forward(Replicate, 2, self, padding, out);
}

Tensor replication_pad2d_backward(const Tensor& grad, const Tensor& self, IntArrayRef padding) {
  return backward(Replicate, 2, grad, self, padding);
}

Tensor& replication_pad2d_backward_grad_input(const Tensor& grad, const Tensor& self,
                                              IntArrayRef padding, Tensor& out) {
  backward(Replicate, 2, grad, self, padding, out);
  return out;
}

void replication_pad3d_out(const Tensor& self, IntArrayRef padding, const Tensor& out) {
  forward(Replicate, 3, self, padding, out);
}

Tensor replication_pad3d_backward(const Tensor& grad, const Tensor& self, IntArrayRef padding) {
  return backward(Replicate, 3, grad, self, padding);
}

Tensor& replication_pad3d_backward_grad_input(const Tensor& grad, const Tensor& self,
                                              IntArrayRef padding, Tensor& out) {
  backward(Replicate, 3, grad, self, padding, out);
  return out;
}

}  // namespace hekla::aten::ops
