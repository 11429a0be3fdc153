#include "generated/margin_loss.h"

#include <ATen/OpMathType.h>
#include <ATen/core/Reduction.h>
#include <ATen/native/LossMulti.h>

#include <limits>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/core/write_out.h"
#include "gpu/support/error.h"
#include "kernels/reduce/reduce.h"

namespace hekla::aten::ops {
namespace {

using at::Scalar;
using at::Tensor;
using kernels::Axes;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A row for each sample, in the dtype that is computed in.
Tensor scores_of(const Tensor& self, const Tensor& target, int64_t samples, int64_t classes) {
  check_floating(self);
  TORCH_CHECK(target.scalar_type() == at::kLong, "expected scalar type Long but found ",
              target.scalar_type());
  return self.reshape({samples, classes}).to(at::toOpMathType(self.scalar_type()));
}

Tensor reduced(const Tensor& losses, int64_t reduction, bool is_batched, const Tensor& self) {
  if (reduction == at::Reduction::None && is_batched) return losses.to(self.dtype());
  return (reduction == at::Reduction::Mean ? losses.mean() : losses.sum()).to(self.dtype());
}

// `slopes` are those of each sample's sum of hinges.
Tensor input_gradient(const Tensor& slopes, const Tensor& gradient, int64_t reduction,
                      const Tensor& self) {
  TORCH_CHECK(gradient.numel() == (reduction == at::Reduction::None ? slopes.size(0) : 1),
              gpu::current_operator(), ": grad_output has the wrong size ", gradient.sizes());
  const int64_t divisor = reduction == at::Reduction::Mean ? slopes.numel() : slopes.size(1);
  slopes.mul_(gradient.reshape({gradient.numel(), 1})).div_(divisor);
  return slopes.view(self.sizes()).to(self.dtype());
}

struct SingleLabel {
  SingleLabel(const Tensor& self, const Tensor& target, const Scalar& power, const Scalar& margin,
              const std::optional<Tensor>& weight)
      : is_squared(power.toInt() == 2) {
    TORCH_CHECK(power.toInt() == 1 || is_squared, "only p == 1 and p == 2 supported");
    int64_t samples = 0;
    int64_t classes = 0;
    at::native::multi_margin_loss_shape_check(samples, classes, self.dim(), self, target, weight);
    const Tensor scores = scores_of(self, target, samples, classes);
    labels = target.reshape({samples, 1});
    const Tensor gaps = scores.sub(scores.gather(1, labels).sub_(margin)).scatter_(1, labels, 0);
    hinges = gaps.where(gaps.gt(0), 0);
    if (weight && weight->defined()) weights = weight->expand_as(scores).gather(1, labels);
  }

  [[nodiscard]] Tensor weighted(const Tensor& values) const {
    return weights.defined() ? values.mul_(weights) : values;
  }

  bool is_squared;
  Tensor labels;
  Tensor hinges;
  Tensor weights;
};

// A sample's labels end at its first -1. Infinite scores keep the rest out of every hinge.
struct Multilabel {
  Multilabel(const Tensor& self, const Tensor& target) {
    int64_t samples = 0;
    int64_t classes = 0;
    at::native::multilabel_margin_loss_shape_check(samples, classes, self.dim(), self, target);
    const Tensor scores = scores_of(self, target, samples, classes);
    const Tensor given = target.reshape({samples, classes});
    const Tensor is_listed = given.eq(-1).cumsum(1).eq(0);
    labels = given.mul(is_listed);
    chosen = scores.gather(1, labels).where(is_listed, kInfinity);
    is_target =
        labels.new_zeros(labels.sizes()).scatter_add_(1, labels, is_listed.to(at::kLong)).gt(0);
    others = scores.masked_fill(is_target, -kInfinity);
  }

  // Reduces the pairs, whose axes are the sample, the label and the class.
  [[nodiscard]] Tensor over_pairs(const char* function, Axes axes) const {
    const Tensor pairs = chosen.unsqueeze(2).expand({-1, -1, chosen.size(1)});
    const Tensor result = new_tensor(chosen, reduced_shape(pairs, axes, false));
    kernels::Reduce({"kernels/loss/hinges.glsl", function}, dtype_of(chosen.scalar_type()),
                    view_of(pairs), axes)
        .input(view_of(others).unsqueeze(1))
        .result(view_of(result))
        .run();
    return result;
  }

  Tensor labels;
  Tensor chosen;
  Tensor is_target;
  Tensor others;
};

}  // namespace

Tensor multi_margin_loss(const Tensor& self, const Tensor& target, const Scalar& power,
                         const Scalar& margin, const std::optional<Tensor>& weight,
                         int64_t reduction) {
  const SingleLabel loss(self, target, power, margin, weight);
  const Tensor terms = loss.weighted(loss.is_squared ? loss.hinges.square() : loss.hinges);
  return reduced(terms.mean(1), reduction, target.dim() > 0, self);
}

Tensor& multi_margin_loss_out(const Tensor& self, const Tensor& target, const Scalar& power,
                              const Scalar& margin, const std::optional<Tensor>& weight,
                              int64_t reduction, Tensor& out) {
  return write_out(out, ops::multi_margin_loss(self, target, power, margin, weight, reduction));
}

Tensor multi_margin_loss_backward(const Tensor& gradient, const Tensor& self, const Tensor& target,
                                  const Scalar& power, const Scalar& margin,
                                  const std::optional<Tensor>& weight, int64_t reduction) {
  const SingleLabel loss(self, target, power, margin, weight);
  const Tensor slopes = loss.weighted(loss.is_squared ? loss.hinges.mul(2) : loss.hinges.sign());
  slopes.scatter_(1, loss.labels, slopes.sum(1, /*keepdim=*/true).neg_());
  return input_gradient(slopes, gradient, reduction, self);
}

Tensor& multi_margin_loss_backward_grad_input(const Tensor& gradient, const Tensor& self,
                                              const Tensor& target, const Scalar& power,
                                              const Scalar& margin,
                                              const std::optional<Tensor>& weight,
                                              int64_t reduction, Tensor& out) {
  return write_out(out, ops::multi_margin_loss_backward(gradient, self, target, power, margin,
                                                        weight, reduction));
}

std::tuple<Tensor, Tensor> multilabel_margin_loss_forward(const Tensor& self, const Tensor& target,
                                                          int64_t reduction) {
  const Multilabel loss(self, target);
  const Tensor losses = loss.over_pairs("SUM", Axes::from(1)).div_(loss.labels.size(1));
  return {reduced(losses, reduction, self.dim() == 2, self),
          loss.is_target.to(self.dtype()).reshape(target.sizes())};
}

std::tuple<Tensor&, Tensor&> multilabel_margin_loss_forward_output(const Tensor& self,
                                                                   const Tensor& target,
                                                                   int64_t reduction, Tensor& out,
                                                                   Tensor& is_target) {
  const auto [loss, flags] = ops::multilabel_margin_loss_forward(self, target, reduction);
  return {write_out(out, loss), write_out(is_target, flags)};
}

Tensor multilabel_margin_loss_backward(const Tensor& gradient, const Tensor& self,
                                       const Tensor& target, int64_t reduction,
                                       const Tensor& /*is_target*/) {
  const Multilabel loss(self, target);
  const Tensor slopes = loss.over_pairs("COUNT", Axes::only(1));
  slopes.scatter_add_(1, loss.labels, loss.over_pairs("COUNT", Axes::only(2)).neg_());
  return input_gradient(slopes, gradient, reduction, self);
}

Tensor& multilabel_margin_loss_backward_grad_input(const Tensor& gradient, const Tensor& self,
                                                   const Tensor& target, int64_t reduction,
                                                   const Tensor& is_target, Tensor& out) {
  return write_out(
      out, ops::multilabel_margin_loss_backward(gradient, self, target, reduction, is_target));
}

}  // namespace hekla::aten::ops
