#include "generated/activation.h"

#include <ATen/native/Gelu.h>
#include <ATen/native/Resize.h>

#include "aten/ops/pointwise/elementwise.h"

namespace hekla::aten::ops {
namespace {

Elementwise activation(const char* name) {
  return {{"kernels/elementwise/functions/activation.glsl", name}, Types::Floating};
}

Elementwise gelu(std::string_view approximate, const char* exact, const char* with_tanh) {
  const bool is_exact = at::native::get_gelutype_enum(approximate) == at::native::GeluType::None;
  return {{"kernels/elementwise/functions/gaussian.glsl", is_exact ? exact : with_tanh},
          Types::Floating};
}

}  // namespace

void gelu_out(at::TensorIteratorBase& iterator, const at::Tensor& /*self*/,
              std::string_view approximate, const at::Tensor& /*out*/) {
  run_elementwise(gelu(approximate, "gelu", "gelu_tanh"), iterator);
}

void gelu_backward_grad_input(at::TensorIteratorBase& iterator, const at::Tensor& /*grad_output*/,
                              const at::Tensor& /*self*/, std::string_view approximate,
                              const at::Tensor& /*grad_input*/) {
  run_elementwise(gelu(approximate, "gelu_backward", "gelu_tanh_backward"), iterator);
}

// PyTorch's iterator borrows two views that are gone by now.
void glu_out(at::TensorIteratorBase& /*iterator*/, const at::Tensor& self, int64_t dim,
             const at::Tensor& out) {
  const int64_t half = self.size(dim) / 2;
  const at::Tensor values = self.narrow(dim, 0, half);
  const at::Tensor gates = self.narrow(dim, half, half);
  run_elementwise(activation("glu"), at::TensorIterator::borrowing_binary_op(out, values, gates));
}

at::Tensor& glu_backward_grad_input(const at::Tensor& grad_output, const at::Tensor& self,
                                    int64_t dim, at::Tensor& grad_input) {
  TORCH_CHECK(self.dim() > 0, "glu does not support 0-dimensional tensors");
  const int64_t half = self.size(dim) / 2;
  TORCH_CHECK(self.size(dim) % 2 == 0, "Halving dimension must be even, but dimension ", dim,
              " is size ", self.size(dim));
  at::native::resize_output(grad_input, self.sizes());
  const at::TensorIterator iterator = at::TensorIteratorConfig()
                                          .resize_outputs(false)
                                          .add_owned_output(grad_input.narrow(dim, 0, half))
                                          .add_owned_output(grad_input.narrow(dim, half, half))
                                          .add_const_input(grad_output)
                                          .add_owned_const_input(self.narrow(dim, 0, half))
                                          .add_owned_const_input(self.narrow(dim, half, half))
                                          .build();
  run_elementwise(activation("glu_backward"), iterator);
  return grad_input;
}

at::Tensor glu_backward(const at::Tensor& grad_output, const at::Tensor& self, int64_t dim) {
  at::Tensor grad_input = self.new_empty(self.sizes());
  return glu_backward_grad_input(grad_output, self, dim, grad_input);
}

// The buffer stays empty, as with CUDA: computing it again costs less than reading it.
std::tuple<at::Tensor&, at::Tensor&> log_sigmoid_forward_output(const at::Tensor& self,
                                                                at::Tensor& output,
                                                                at::Tensor& buffer) {
  run_elementwise(activation("log_sigmoid"), at::TensorIterator::unary_op(output, self));
  return {output, buffer};
}

std::tuple<at::Tensor, at::Tensor> log_sigmoid_forward(const at::Tensor& self) {
  at::Tensor output = self.new_empty(self.sizes());
  at::Tensor buffer = self.new_empty({0});
  return log_sigmoid_forward_output(self, output, buffer);
}

at::Tensor& log_sigmoid_backward_grad_input(const at::Tensor& grad_output, const at::Tensor& self,
                                            const at::Tensor& /*buffer*/, at::Tensor& grad_input) {
  run_elementwise(activation("log_sigmoid_backward"),
                  at::TensorIterator::borrowing_binary_op(grad_input, grad_output, self));
  return grad_input;
}

at::Tensor log_sigmoid_backward(const at::Tensor& grad_output, const at::Tensor& self,
                                const at::Tensor& buffer) {
  at::Tensor grad_input = self.new_empty(self.sizes());
  return log_sigmoid_backward_grad_input(grad_output, self, buffer, grad_input);
}

}  // namespace hekla::aten::ops
