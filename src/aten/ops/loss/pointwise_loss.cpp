#include "generated/pointwise_loss.h"

#include <ATen/core/Reduction.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/empty_like.h>

#include "aten/core/operands.h"
#include "kernels/elementwise/elementwise.h"

namespace hekla::aten::ops {
namespace {

// A map over the input, the target and the weight, to which a gradient can be added.
kernels::Map cross_entropy_map(const char* function, const at::Tensor& output,
                               const at::Tensor& self, const at::Tensor& target,
                               const std::optional<at::Tensor>& weight) {
  TORCH_CHECK_NOT_IMPLEMENTED(self.is_floating_point(),
                              "\"binary_cross_entropy\" not implemented for '", self.scalar_type(),
                              "'");
  TORCH_CHECK(target.dtype() == self.dtype(), "Found dtype ", target.scalar_type(),
              " but expected ", self.scalar_type());
  // PyTorch ignores dimensions of size 1 here.
  const bool is_reshaped = target.numel() == self.numel() && target.dim() != self.dim() &&
                           target.squeeze().sizes() == self.squeeze().sizes();
  const at::Tensor aligned = is_reshaped ? target.view(self.sizes()) : target.expand_as(self);

  kernels::Map map({"kernels/elementwise/functions/loss.glsl", function},
                   dtype_of(self.scalar_type()), view_of(output));
  map.input(view_of(self)).input(view_of(aligned));
  weight && weight->defined() ? map.input(view_of(weight->expand_as(self))) : map.input(1.0);
  return map;
}

}  // namespace

at::Tensor binary_cross_entropy(const at::Tensor& self, const at::Tensor& target,
                                const std::optional<at::Tensor>& weight, int64_t reduction) {
  at::Tensor loss = at::empty_like(self);
  cross_entropy_map("binary_cross_entropy", loss, self, target, weight).run();
  if (reduction == at::Reduction::None) return loss;
  return reduction == at::Reduction::Mean ? loss.mean() : loss.sum();
}

at::Tensor& binary_cross_entropy_out(const at::Tensor& self, const at::Tensor& target,
                                     const std::optional<at::Tensor>& weight, int64_t reduction,
                                     at::Tensor& out) {
  const at::Tensor loss = ops::binary_cross_entropy(self, target, weight, reduction);
  at::native::resize_output(out, loss.sizes());
  return out.copy_(loss);
}

at::Tensor binary_cross_entropy_backward(const at::Tensor& grad_output, const at::Tensor& self,
                                         const at::Tensor& target,
                                         const std::optional<at::Tensor>& weight,
                                         int64_t reduction) {
  at::Tensor grad_input = at::empty_like(self);
  cross_entropy_map("binary_cross_entropy_backward", grad_input, self, target, weight)
      .input(view_of(grad_output.expand_as(self)))
      .input(reduction == at::Reduction::Mean ? 1 / static_cast<double>(self.numel()) : 1.0)
      .run();
  return grad_input;
}

at::Tensor& binary_cross_entropy_backward_grad_input(const at::Tensor& grad_output,
                                                     const at::Tensor& self,
                                                     const at::Tensor& target,
                                                     const std::optional<at::Tensor>& weight,
                                                     int64_t reduction, at::Tensor& grad_input) {
  at::native::resize_output(grad_input, self.sizes());
  return grad_input.copy_(
      ops::binary_cross_entropy_backward(grad_output, self, target, weight, reduction));
}

}  // namespace hekla::aten::ops
