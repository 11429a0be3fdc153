#include "generated/pooling.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/native/Pool.h>
#include <ATen/ops/max_pool2d_native.h>
#include <ATen/ops/max_pool2d_ops.h>
#include <ATen/ops/max_pool3d_native.h>
#include <ATen/ops/max_pool3d_ops.h>
#include <torch/csrc/autograd/graph_task.h>
#include <torch/library.h>

#include "aten/core/operands.h"
#include "aten/ops/window/windows.h"
#include "kernels/window/pool.h"

namespace hekla::aten::ops {
namespace {

using at::IntArrayRef;
using at::Tensor;
using kernels::Pass;

kernels::Dims for_each_axis(const char* name, IntArrayRef values, size_t axes, int64_t least) {
  TORCH_CHECK(values.size() == 1 || values.size() == axes, gpu::current_operator(), ": ", name,
              " must either be a single int, or a tuple of ", axes, " ints");
  for (const int64_t value : values) {
    TORCH_CHECK(value >= least && value <= std::numeric_limits<int>::max(), gpu::current_operator(),
                ": ", name, least > 0 ? " must be greater than zero" : " must be non-negative",
                " and fit in 32 bits, but got ", values);
  }
  return values.size() == axes ? dims_of(values) : kernels::Dims(axes, values[0]);
}

// The checked windows of one call, and the output that they give.
struct Pooling {
  Pooling(const Tensor& input, int64_t axes, IntArrayRef kernel, IntArrayRef stride,
          IntArrayRef padding, IntArrayRef dilation, bool ceil_mode)
      : axes(axes),
        sliding{for_each_axis("kernel_size", kernel, axes, 1),
                for_each_axis("stride", stride.empty() ? kernel : stride, axes, 1),
                for_each_axis("pad", padding, axes, 0),
                for_each_axis("dilation", dilation, axes, 1)},
        sizes(input.sizes()) {
    for (int64_t axis = 0; axis < axes; ++axis) {
      TORCH_CHECK(sliding.padding[axis] <= sliding.kernel[axis] / 2, gpu::current_operator(),
                  ": pad should be at most half of effective kernel size, but got padding ",
                  padding, " and kernel_size ", kernel);
    }
    check_picture(input, axes);
    for (int64_t axis = 0; axis < axes; ++axis) {
      int64_t& size = sizes[input.dim() - axes + axis];
      size =
          at::native::pooling_output_shape(size, sliding.kernel[axis], sliding.padding[axis],
                                           sliding.stride[axis], sliding.dilation[axis], ceil_mode);
      TORCH_CHECK(size >= 1, gpu::current_operator(), ": Given input size: ", input.sizes(),
                  " and kernel_size ", kernel, ", Output size is too small");
    }
  }

  int64_t axes;
  kernels::Sliding sliding;
  at::DimVector sizes;
};

void check_ordered(const Tensor& input) {
  TORCH_CHECK_NOT_IMPLEMENTED(input.scalar_type() != at::kBool, '"', gpu::current_operator(),
                              "\" not implemented for 'Bool'");
}

void find_maxima(const Pooling& pooling, const Tensor& input, const Tensor& out,
                 const Tensor& indices) {
  check_ordered(input);
  kernels::max_pool(Pass::Forward, WindowViews(pooling.axes, out, input, indices), pooling.sliding);
}

// Max pooling keeps that layout for a volume without a batch, though no memory format names it.
bool is_one_with_channels_last(const Tensor& input) {
  return input.dim() == 4 && !input.is_contiguous() &&
         input.unsqueeze(0).is_contiguous(at::MemoryFormat::ChannelsLast3d);
}

Tensor as_batch(const Tensor& one) {
  const Tensor batch = one.unsqueeze(0);
  at::DimVector strides(batch.strides());
  strides[0] = one.numel();  // The layout is judged by this too.
  return batch.as_strided(batch.sizes(), strides);
}

Tensor maxima_alone(const Pooling& pooling, const Tensor& input) {
  Tensor out;
  prepare_result(out, pooling.sizes, input, format_of(input, pooling.axes));
  find_maxima(pooling, input, out, {});
  return out;
}

// The window engine seeks each index in its own window, where the forward pass has found it. A
// program that calls a backward operator by itself may name any element.
bool try_to_scatter(int64_t axes, const Tensor& grad_output, const Tensor& indices,
                    const Tensor& grad_input) {
  if (torch::autograd::get_current_graph_task_id() != -1) return false;
  grad_input.copy_(scatter_to_picks(grad_output, indices, grad_input, axes));
  return true;
}

void route_to_maxima(const Pooling& pooling, const Tensor& grad_output, const Tensor& indices,
                     const Tensor& grad_input) {
  check_floating(grad_output);
  check_sizes("grad_output", grad_output, pooling.sizes);
  check_sizes("indices", indices, pooling.sizes);
  const WindowViews views(pooling.axes, grad_input, grad_output, indices);
  if (try_to_scatter(pooling.axes, grad_output, indices, grad_input)) return;
  kernels::max_pool(Pass::Backward, views, pooling.sliding);
}

void average(Pass pass, const Pooling& pooling, const Tensor& target, const Tensor& source,
             bool counts_padding, std::optional<int64_t> divisor) {
  check_floating(source, pass == Pass::Forward ? at::kLong : at::kFloat);
  if (pass == Pass::Backward) check_sizes("grad_output", source, pooling.sizes);
  kernels::average_pool(pass, WindowViews(pooling.axes, target, source), pooling.sliding,
                        {counts_padding, divisor.value_or(0)});
}

void adapt_maxima(Pass pass, int64_t axes, const Tensor& target, const Tensor& source,
                  const Tensor& indices) {
  check_floating(source);
  if (pass == Pass::Backward) check_sizes("indices", indices, source.sizes());
  const WindowViews views(axes, target, source, indices);
  if (pass == Pass::Backward && try_to_scatter(axes, source, indices, target)) return;
  kernels::adaptive_max_pool(pass, views);
}

// The CPU's three-dimensional kernel has no channels-last form.
at::MemoryFormat format_of_averages(const Tensor& input, int64_t axes) {
  return axes == 2 ? format_of(input, axes) : at::MemoryFormat::Contiguous;
}

Tensor adapt_averages(int64_t axes, const Tensor& input, IntArrayRef size, Tensor out = {}) {
  check_floating(input);
  TORCH_CHECK(std::ssize(size) == axes && std::ranges::min(size) >= 0, gpu::current_operator(),
              ": output_size must be ", axes, " sizes greater than or equal to 0, but got ", size);
  // An input without channels is allowed here.
  if (input.dim() <= axes || input.size(-axes - 1) > 0) check_picture(input, axes);
  prepare_result(out, with_axes(input, size), input, format_of_averages(input, axes));
  kernels::adaptive_average_pool(Pass::Forward, WindowViews(axes, out, input));
  return out;
}

Tensor spread_averages(int64_t axes, const Tensor& grad_output, const Tensor& input,
                       Tensor grad_input = {}) {
  check_floating(input);
  TORCH_CHECK(grad_output.dim() > 0 && std::ranges::count(grad_output.sizes().slice(1), 0) == 0,
              gpu::current_operator(),
              ": Expected grad_output to have non-zero size for non-batch dimensions, but got ",
              grad_output.sizes());
  prepare_result(grad_input, input.sizes(), input, format_of_averages(input, axes));
  kernels::adaptive_average_pool(Pass::Backward, WindowViews(axes, grad_input, grad_output));
  return grad_input;
}

// The indices are four times the size of 16-bit maxima, and only derivatives need them. Tracing
// and tensor subclasses expect the operator that `with_indices` calls.
template <class Operator, auto with_indices>
Tensor max_pool_under_autograd(const Tensor& self, IntArrayRef kernel, IntArrayRef stride,
                               IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  if ((self.requires_grad() && at::GradMode::is_enabled()) || self._fw_grad(0).defined() ||
      at::isTensorSubclassLike(self)) {
    return with_indices(self, kernel, stride, padding, dilation, ceil_mode);
  }
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  return Operator::call(self, kernel, stride, padding, dilation, ceil_mode);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  library.impl("max_pool2d",
               &max_pool_under_autograd<at::_ops::max_pool2d, at::native::max_pool2d>);
  library.impl("max_pool3d",
               &max_pool_under_autograd<at::_ops::max_pool3d, at::native::max_pool3d>);
}

}  // namespace

Tensor max_pool2d(const Tensor& self, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                  IntArrayRef dilation, bool ceil_mode) {
  return maxima_alone({self, 2, kernel, stride, padding, dilation, ceil_mode}, self);
}

Tensor max_pool3d(const Tensor& self, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                  IntArrayRef dilation, bool ceil_mode) {
  if (is_one_with_channels_last(self)) {
    return ops::max_pool3d(as_batch(self), kernel, stride, padding, dilation, ceil_mode)
        .squeeze_(0);
  }
  return maxima_alone({self, 3, kernel, stride, padding, dilation, ceil_mode}, self);
}

void max_pool2d_with_indices_out(const Tensor& self, IntArrayRef kernel, IntArrayRef stride,
                                 IntArrayRef padding, IntArrayRef dilation, bool ceil_mode,
                                 const Tensor& out, const Tensor& indices) {
  find_maxima({self, 2, kernel, stride, padding, dilation, ceil_mode}, self, out, indices);
}

std::tuple<Tensor&, Tensor&> max_pool3d_with_indices_out(const Tensor& self, IntArrayRef kernel,
                                                         IntArrayRef stride, IntArrayRef padding,
                                                         IntArrayRef dilation, bool ceil_mode,
                                                         Tensor& out, Tensor& indices) {
  const Pooling pooling(self, 3, kernel, stride, padding, dilation, ceil_mode);
  prepare_result(out, pooling.sizes, self, format_of(self, 3));
  prepare_result(indices, pooling.sizes, self, format_of(self, 3), at::kLong);
  find_maxima(pooling, self, out, indices);
  return {out, indices};
}

std::tuple<Tensor, Tensor> max_pool3d_with_indices(const Tensor& self, IntArrayRef kernel,
                                                   IntArrayRef stride, IntArrayRef padding,
                                                   IntArrayRef dilation, bool ceil_mode) {
  if (is_one_with_channels_last(self)) {
    const auto [out, indices] =
        ops::max_pool3d_with_indices(as_batch(self), kernel, stride, padding, dilation, ceil_mode);
    return {out.squeeze_(0), indices.squeeze_(0)};
  }
  Tensor out;
  Tensor indices;
  return ops::max_pool3d_with_indices_out(self, kernel, stride, padding, dilation, ceil_mode, out,
                                          indices);
}

void max_pool2d_with_indices_backward_grad_input(const Tensor& grad_output, const Tensor& self,
                                                 IntArrayRef kernel, IntArrayRef stride,
                                                 IntArrayRef padding, IntArrayRef dilation,
                                                 bool ceil_mode, const Tensor& indices,
                                                 const Tensor& grad_input) {
  route_to_maxima({self, 2, kernel, stride, padding, dilation, ceil_mode}, grad_output, indices,
                  grad_input);
}

Tensor& max_pool3d_with_indices_backward_grad_input(const Tensor& grad_output, const Tensor& self,
                                                    IntArrayRef kernel, IntArrayRef stride,
                                                    IntArrayRef padding, IntArrayRef dilation,
                                                    bool ceil_mode, const Tensor& indices,
                                                    Tensor& grad_input) {
  route_to_maxima({self, 3, kernel, stride, padding, dilation, ceil_mode}, grad_output, indices,
                  prepare_result(grad_input, self.sizes(), self, format_of(self, 3)));
  return grad_input;
}

Tensor max_pool3d_with_indices_backward(const Tensor& grad_output, const Tensor& self,
                                        IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                                        IntArrayRef dilation, bool ceil_mode,
                                        const Tensor& indices) {
  if (is_one_with_channels_last(self)) {
    return ops::max_pool3d_with_indices_backward(grad_output.unsqueeze(0), as_batch(self), kernel,
                                                 stride, padding, dilation, ceil_mode,
                                                 indices.unsqueeze(0))
        .squeeze_(0);
  }
  Tensor grad_input;
  return max_pool3d_with_indices_backward_grad_input(grad_output, self, kernel, stride, padding,
                                                     dilation, ceil_mode, indices, grad_input);
}

void avg_pool2d_out(const Tensor& self, int64_t height, int64_t width, int64_t stride_h,
                    int64_t stride_w, int64_t padding_h, int64_t padding_w, bool ceil_mode,
                    bool counts_padding, std::optional<int64_t> divisor, const Tensor& out) {
  const Pooling pooling(self, 2, {height, width}, {stride_h, stride_w}, {padding_h, padding_w}, 1,
                        ceil_mode);
  average(Pass::Forward, pooling, out, self, counts_padding, divisor);
}

void avg_pool3d_out(const Tensor& self, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                    bool ceil_mode, bool counts_padding, std::optional<int64_t> divisor,
                    const Tensor& out) {
  average(Pass::Forward, {self, 3, kernel, stride, padding, 1, ceil_mode}, out, self,
          counts_padding, divisor);
}

void avg_pool2d_backward_grad_input(const Tensor& grad_output, const Tensor& self,
                                    IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                                    bool ceil_mode, bool counts_padding,
                                    std::optional<int64_t> divisor, const Tensor& grad_input) {
  average(Pass::Backward, {self, 2, kernel, stride, padding, 1, ceil_mode}, grad_input, grad_output,
          counts_padding, divisor);
}

void avg_pool3d_backward_grad_input(const Tensor& grad_output, const Tensor& self,
                                    IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                                    bool ceil_mode, bool counts_padding,
                                    std::optional<int64_t> divisor, const Tensor& grad_input) {
  average(Pass::Backward, {self, 3, kernel, stride, padding, 1, ceil_mode}, grad_input, grad_output,
          counts_padding, divisor);
}

void adaptive_max_pool2d_out(const Tensor& self, IntArrayRef /*size*/, const Tensor& out,
                             const Tensor& indices) {
  adapt_maxima(Pass::Forward, 2, out, self, indices);
}

void adaptive_max_pool3d_out(const Tensor& self, IntArrayRef /*size*/, const Tensor& out,
                             const Tensor& indices) {
  adapt_maxima(Pass::Forward, 3, out, self, indices);
}

void adaptive_max_pool2d_backward_grad_input(const Tensor& grad_output, const Tensor& /*self*/,
                                             const Tensor& indices, const Tensor& grad_input) {
  adapt_maxima(Pass::Backward, 2, grad_input, grad_output, indices);
}

void adaptive_max_pool3d_backward_grad_input(const Tensor& grad_output, const Tensor& /*self*/,
                                             const Tensor& indices, const Tensor& grad_input) {
  adapt_maxima(Pass::Backward, 3, grad_input, grad_output, indices);
}

Tensor _adaptive_avg_pool2d(const Tensor& self, IntArrayRef size) {
  return adapt_averages(2, self, size);
}

Tensor _adaptive_avg_pool3d(const Tensor& self, IntArrayRef size) {
  return adapt_averages(3, self, size);
}

Tensor& adaptive_avg_pool2d_out(const Tensor& self, IntArrayRef size, Tensor& out) {
  adapt_averages(2, self, size, out);
  return out;
}

Tensor& adaptive_avg_pool3d_out(const Tensor& self, IntArrayRef size, Tensor& out) {
  adapt_averages(3, self, size, out);
  return out;
}

Tensor _adaptive_avg_pool2d_backward(const Tensor& grad_output, const Tensor& self) {
  return spread_averages(2, grad_output, self);
}

Tensor _adaptive_avg_pool3d_backward(const Tensor& grad_output, const Tensor& self) {
  return spread_averages(3, grad_output, self);
}

Tensor& adaptive_avg_pool3d_backward_grad_input(const Tensor& grad_output, const Tensor& self,
                                                Tensor& grad_input) {
  spread_averages(3, grad_output, self, grad_input);
  return grad_input;
}

}  // namespace hekla::aten::ops
