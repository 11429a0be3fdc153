#include "generated/named_convolutions.h"

#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>

#include "aten/core/write_out.h"
#include "gpu/support/error.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using Bias = std::optional<Tensor>;
using Sizes = at::IntArrayRef;

constexpr int64_t kNoPadding = 0;

void check_taps(const Tensor& weight, Sizes taps) {
  TORCH_CHECK(weight.dim() > 2 && weight.sizes().slice(2) == taps, gpu::current_operator(),
              ": the weight's size ", weight.sizes(), " must end in the kernel size ", taps);
}

// The input may lack a batch. Giving `output_padding` makes the convolution transposed.
Tensor convolve(const Tensor& input, const Tensor& weight, Sizes taps, const Bias& bias,
                Sizes stride, Sizes padding, Sizes dilation,
                std::optional<Sizes> output_padding = std::nullopt) {
  check_taps(weight, taps);
  const bool has_batch = input.dim() == weight.dim();
  const Tensor output =
      at::convolution(has_batch ? input : input.unsqueeze(0), weight, bias, stride, padding,
                      dilation, output_padding.has_value(), output_padding.value_or(kNoPadding), 1);
  return has_batch ? output : output.squeeze(0);
}

}  // namespace

Tensor _slow_conv2d_forward(const Tensor& self, const Tensor& weight, Sizes taps, const Bias& bias,
                            Sizes stride, Sizes padding) {
  return convolve(self, weight, taps, bias, stride, padding, 1);
}

Tensor& _slow_conv2d_forward_output(const Tensor& self, const Tensor& weight, Sizes taps,
                                    const Bias& bias, Sizes stride, Sizes padding, Tensor& out) {
  return write_out(out, convolve(self, weight, taps, bias, stride, padding, 1));
}

std::tuple<Tensor, Tensor, Tensor> _slow_conv2d_backward_output_mask(
    const Tensor& gradient, const Tensor& self, const Tensor& weight, Sizes taps, Sizes stride,
    Sizes padding, std::array<bool, 3> wanted) {
  check_taps(weight, taps);
  return at::convolution_backward(gradient, self, weight, weight.sizes().slice(0, 1), stride,
                                  padding, 1, /*transposed=*/false, 0, 1, wanted);
}

std::tuple<Tensor&, Tensor&, Tensor&> _slow_conv2d_backward_grad_input(
    const Tensor& gradient, const Tensor& self, const Tensor& weight, Sizes taps, Sizes stride,
    Sizes padding, Tensor& of_input, Tensor& of_weight, Tensor& of_bias) {
  const auto [first, second, third] = _slow_conv2d_backward_output_mask(
      gradient, self, weight, taps, stride, padding, {true, true, true});
  return {write_out(of_input, first), write_out(of_weight, second), write_out(of_bias, third)};
}

Tensor slow_conv3d_forward(const Tensor& self, const Tensor& weight, Sizes taps, const Bias& bias,
                           Sizes stride, Sizes padding) {
  check_taps(weight, taps);
  const int64_t groups = self.size(1) / std::max<int64_t>(weight.size(1), 1);
  return at::convolution(self, weight, bias, stride, padding, 1, /*transposed=*/false, 0, groups);
}

Tensor& slow_conv3d_forward_output(const Tensor& self, const Tensor& weight, Sizes taps,
                                   const Bias& bias, Sizes stride, Sizes padding, Tensor& out) {
  return write_out(out, ops::slow_conv3d_forward(self, weight, taps, bias, stride, padding));
}

Tensor slow_conv_dilated2d(const Tensor& self, const Tensor& weight, Sizes taps, const Bias& bias,
                           Sizes stride, Sizes padding, Sizes dilation) {
  return convolve(self, weight, taps, bias, stride, padding, dilation);
}

Tensor slow_conv_dilated3d(const Tensor& self, const Tensor& weight, Sizes taps, const Bias& bias,
                           Sizes stride, Sizes padding, Sizes dilation) {
  return convolve(self, weight, taps, bias, stride, padding, dilation);
}

void slow_conv_transpose2d_out(const Tensor& self, const Tensor& weight, Sizes taps,
                               at::OptionalTensorRef bias, Sizes stride, Sizes padding,
                               Sizes output_padding, Sizes dilation, const Tensor& out) {
  const Tensor output =
      convolve(self, weight, taps, bias.getTensorRef(), stride, padding, dilation, output_padding);
  // PyTorch gives `out` a batch even where the input has none.
  out.resize_(output.sizes()).copy_(output);
}

Tensor slow_conv_transpose3d(const Tensor& self, const Tensor& weight, Sizes taps, const Bias& bias,
                             Sizes stride, Sizes padding, Sizes output_padding, Sizes dilation) {
  return convolve(self, weight, taps, bias, stride, padding, dilation, output_padding);
}

Tensor& slow_conv_transpose3d_out(const Tensor& self, const Tensor& weight, Sizes taps,
                                  const Bias& bias, Sizes stride, Sizes padding,
                                  Sizes output_padding, Sizes dilation, Tensor& out) {
  return write_out(out,
                   convolve(self, weight, taps, bias, stride, padding, dilation, output_padding));
}

}  // namespace hekla::aten::ops
