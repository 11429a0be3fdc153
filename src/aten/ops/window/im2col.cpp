#include "generated/im2col.h"

#include <ATen/native/im2col_shape_check.h>
#include <ATen/ops/channel_shuffle_native.h>
#include <ATen/ops/constant_pad_nd.h>

#include "aten/core/operands.h"
#include "aten/ops/index/lookups.h"
#include "aten/ops/window/windows.h"
#include "kernels/window/pool.h"

namespace hekla::aten::ops {
namespace {

using at::IntArrayRef;
using at::Tensor;

// The patches of a picture with two axes.
struct Patches {
  Patches(IntArrayRef kernel, IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride)
      : sliding{dims_of(kernel), dims_of(stride), dims_of(padding), dims_of(dilation)} {
    for (const IntArrayRef values : {kernel, dilation, padding, stride}) {
      TORCH_CHECK(values.size() == 2, gpu::current_operator(),
                  ": kernel_size, dilation, padding and stride must have two values, but got ",
                  values);
    }
  }

  [[nodiscard]] int64_t count(int axis, int64_t size) const {
    const int64_t reach = (sliding.kernel[axis] - 1) * sliding.dilation[axis] + 1;
    return (size + 2 * sliding.padding[axis] - reach) / sliding.stride[axis] + 1;
  }

  kernels::Sliding sliding;
};

void fold(const Tensor& picture, const Tensor& windows, const kernels::Sliding& sliding) {
  for_each_part(picture, windows, [&](const Tensor& to, const Tensor& from) {
    kernels::fold(view_of(to), view_of(from), sliding);
  });
}

Tensor& unpool(int64_t axes, const Tensor& input, const Tensor& indices, IntArrayRef size,
               Tensor& out) {
  check_floating(input);
  TORCH_CHECK(input.dim() == axes + 1 || input.dim() == axes + 2, "Input to max_unpooling", axes,
              "d should be a ", axes + 1, "d or ", axes + 2, "d Tensor, but got ", input.sizes());
  check_picture(input, axes);
  TORCH_CHECK(indices.scalar_type() == at::kLong,
              "elements in indices should be type int64 but got: ", indices.scalar_type());
  TORCH_CHECK(std::ssize(size) == axes && std::ranges::min(size) >= 0, gpu::current_operator(),
              ": output_size must be ", axes, " non-negative sizes, but got ", size);
  TORCH_CHECK(indices.sizes() == input.sizes(),
              "Expected shape of indices to be that of the input, ", input.sizes(), ", but got ",
              indices.sizes());
  const at::MemoryFormat format = axes == 2 ? format_of(input, axes) : at::MemoryFormat::Contiguous;
  const Tensor planes =
      prepare_result(out, with_axes(input, size), input, format).zero_().flatten(-axes);
  scatter_along(planes, planes.dim() - 1, indices.flatten(-axes), input.flatten(-axes),
                kernels::Action::Replace);
  return planes.is_alias_of(out) ? out : out.copy_(planes.view(out.sizes()));
}

}  // namespace

Tensor& im2col_out(const Tensor& self, IntArrayRef kernel, IntArrayRef dilation,
                   IntArrayRef padding, IntArrayRef stride, Tensor& out) {
  const Patches patches(kernel, dilation, padding, stride);
  at::native::im2col_shape_check(self, {}, kernel[0], kernel[1], dilation[0], dilation[1],
                                 padding[0], padding[1], stride[0], stride[1]);
  const Tensor padded =
      padding[0] == 0 && padding[1] == 0
          ? self
          : at::constant_pad_nd(self, {padding[1], padding[1], padding[0], padding[0]});
  const int64_t rows = patches.count(0, self.size(-2));
  const int64_t columns = patches.count(1, self.size(-1));
  at::DimVector strides(padded.strides().begin(), padded.strides().end() - 2);
  strides.append({padded.stride(-2) * dilation[0], padded.stride(-1) * dilation[1],
                  padded.stride(-2) * stride[0], padded.stride(-1) * stride[1]});
  at::DimVector sizes = with_axes(self, kernel);
  sizes.append({rows, columns});

  at::DimVector flat_sizes(self.sizes().begin(), self.sizes().end() - 3);
  flat_sizes.append({self.size(-3) * kernel[0] * kernel[1], rows * columns});
  prepare_result(out, flat_sizes, self).view(sizes).copy_(padded.as_strided(sizes, strides));
  return out;
}

Tensor im2col(const Tensor& self, IntArrayRef kernel, IntArrayRef dilation, IntArrayRef padding,
              IntArrayRef stride) {
  Tensor out;
  return ops::im2col_out(self, kernel, dilation, padding, stride, out);
}

Tensor& col2im_out(const Tensor& self, IntArrayRef size, IntArrayRef kernel, IntArrayRef dilation,
                   IntArrayRef padding, IntArrayRef stride, Tensor& out) {
  const Patches patches(kernel, dilation, padding, stride);
  TORCH_CHECK(size.size() == 2, "It is expected output_size equals to 2, but got size ",
              size.size());
  at::native::col2im_shape_check(self, {}, size[0], size[1], kernel[0], kernel[1], dilation[0],
                                 dilation[1], padding[0], padding[1], stride[0], stride[1]);
  const bool has_batch = self.dim() == 3;
  const int64_t channels = self.size(-2) / (kernel[0] * kernel[1]);
  const at::DimVector sizes{has_batch ? self.size(0) : 1, channels, size[0], size[1]};
  prepare_result(out, IntArrayRef(sizes).slice(has_batch ? 0 : 1), self);
  const Tensor windows = self.view({sizes[0], channels, kernel[0], kernel[1],
                                    patches.count(0, size[0]), patches.count(1, size[1])});
  fold(out.view(sizes), windows, patches.sliding);
  return out;
}

Tensor col2im(const Tensor& self, IntArrayRef size, IntArrayRef kernel, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride) {
  Tensor out;
  return ops::col2im_out(self, size, kernel, dilation, padding, stride, out);
}

Tensor unfold_backward(const Tensor& grad, IntArrayRef input_sizes, int64_t dim, int64_t size,
                       int64_t step) {
  TORCH_CHECK(step > 0, "step is ", step, " but must be > 0");
  Tensor grad_input = grad.new_empty(input_sizes);
  check_sizes("grad_in", grad, grad_input.unfold(dim, size, step).sizes());
  if (grad.numel() == 0) return grad_input.zero_();
  if (input_sizes.empty()) return grad_input.copy_(grad[0]);

  // The dimensions ahead of `dim` serve as a batch, and those behind it as channels.
  dim = c10::maybe_wrap_dim(dim, grad_input.dim());
  const int64_t batch = c10::multiply_integers(input_sizes.slice(0, dim));
  fold(grad_input.view({batch, input_sizes[dim], -1}).transpose(1, 2),
       grad.reshape({batch, grad.size(dim), -1, size}).permute({0, 2, 3, 1}),
       {{size}, {step}, {0}, {1}});
  return grad_input;
}

Tensor& max_unpool2d_out(const Tensor& self, const Tensor& indices, IntArrayRef size, Tensor& out) {
  return unpool(2, self, indices, size, out);
}

Tensor max_unpool2d(const Tensor& self, const Tensor& indices, IntArrayRef size) {
  Tensor out;
  return unpool(2, self, indices, size, out);
}

Tensor& max_unpool3d_out(const Tensor& self, const Tensor& indices, IntArrayRef size,
                         IntArrayRef stride, IntArrayRef /*padding*/, Tensor& out) {
  TORCH_CHECK(std::ranges::all_of(stride, [](int64_t step) { return step > 0; }),
              "strides should be greater than zero, but got ", stride);
  return unpool(3, self, indices, size, out);
}

Tensor max_unpool3d(const Tensor& self, const Tensor& indices, IntArrayRef size, IntArrayRef stride,
                    IntArrayRef padding) {
  Tensor out;
  return ops::max_unpool3d_out(self, indices, size, stride, padding, out);
}

// PyTorch's function takes a view that tensors with gaps do not have.
Tensor channel_shuffle(const Tensor& self, int64_t groups) {
  return at::native::channel_shuffle(self.contiguous(self.suggest_memory_format()), groups);
}

}  // namespace hekla::aten::ops
