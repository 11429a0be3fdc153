#include "generated/nll_loss.h"

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "kernels/loss/nll.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using kernels::LikelihoodTargets;
using kernels::LossReduction;
using kernels::View;

// Gives a single sample a batch dimension.
View scores_of(const Tensor& scores) {
  return scores.dim() == 1 ? view_of(scores).unsqueeze(0) : view_of(scores);
}

void check_dtype(const Tensor& tensor, at::ScalarType dtype) {
  TORCH_CHECK(tensor.scalar_type() == dtype, "expected scalar type ", dtype, " but found ",
              tensor.scalar_type());
}

LikelihoodTargets targets_of(const Tensor& self, const Tensor& target, const Tensor& weight,
                             int64_t reduction, int64_t ignore_index) {
  check_floating(self, "nll_loss");
  if (target.scalar_type() != at::kByte) check_dtype(target, at::kLong);
  TORCH_CHECK(reduction >= 0 && reduction <= 2, reduction, " is not a valid value for reduction");
  TORCH_CHECK_VALUE(
      self.dim() > 1 || target.numel() == 1,
      "For 1D input, 1D target must have size 1, but got target size: ", target.numel());
  LikelihoodTargets targets{
      rows_of(target), {}, ignore_index, static_cast<LossReduction>(reduction)};
  if (weight.defined()) {
    check_dtype(weight, self.scalar_type());
    TORCH_CHECK(weight.dim() == 1 && weight.size(0) == scores_of(self).sizes[1],
                "weight tensor should be defined either for all or no classes");
    targets.weights = view_of(weight);
  }
  return targets;
}

void check_spatial(const Tensor& self, const Tensor& target) {
  TORCH_CHECK(target.dim() == 3,
              "only batches of spatial targets supported (3D tensors) but got "
              "targets of dimension: ",
              target.dim());
  TORCH_CHECK(self.dim() == 4,
              "only batches of spatial inputs supported (4D tensors), but got "
              "input of dimension: ",
              self.dim());
  TORCH_CHECK(at::IntArrayRef(reduced_shape(self, kernels::Axes::only(1), false)) == target.sizes(),
              "size mismatch (got input: ", self.sizes(), " , target: ", target.sizes(), ")");
}

void backward(const Tensor& out, const Tensor& gradient, const Tensor& target,
              const Tensor& total_weight, const LikelihoodTargets& targets) {
  check_dtype(gradient, out.scalar_type());
  check_dtype(total_weight, out.scalar_type());
  TORCH_CHECK(total_weight.numel() == 1,
              "expected total_weight to be a single element tensor, got: ", total_weight.sizes());
  TORCH_CHECK(gradient.numel() == 1 || gradient.sizes() == target.sizes(),
              "Expected grad_output to have one element or the size ", target.sizes(), ", but got ",
              gradient.sizes());
  kernels::likelihood_loss_backward(scores_of(out), view_of(gradient), view_of(total_weight),
                                    targets);
}

}  // namespace

void nll_loss_forward_output(const Tensor& self, const Tensor& target, at::OptionalTensorRef weight,
                             int64_t reduction, int64_t ignore_index, const Tensor& output,
                             const Tensor& total_weight) {
  LikelihoodTargets targets =
      targets_of(self, target, weight.has_value() ? *weight : Tensor(), reduction, ignore_index);
  // A single sample has a total weight even without a reduction.
  if (self.dim() == 1 && targets.reduction == LossReduction::None) {
    targets.reduction = LossReduction::Sum;
  }
  kernels::likelihood_loss(view_of(output), view_of(total_weight), scores_of(self), targets);
}

void nll_loss_backward_grad_input(const Tensor& gradient, const Tensor& self, const Tensor& target,
                                  at::OptionalTensorRef weight, int64_t reduction,
                                  int64_t ignore_index, const Tensor& total_weight,
                                  const Tensor& out) {
  backward(
      out, gradient, target, total_weight,
      targets_of(self, target, weight.has_value() ? *weight : Tensor(), reduction, ignore_index));
}

std::tuple<Tensor&, Tensor&> nll_loss2d_forward_output(const Tensor& self, const Tensor& target,
                                                       const std::optional<Tensor>& weight,
                                                       int64_t reduction, int64_t ignore_index,
                                                       Tensor& output, Tensor& total_weight) {
  check_spatial(self, target);
  const LikelihoodTargets targets =
      targets_of(self, target, weight.value_or(Tensor()), reduction, ignore_index);
  prepare_out(output, self,
              targets.reduction == LossReduction::None ? target.sizes() : at::IntArrayRef(),
              self.scalar_type());
  prepare_out(total_weight, self, {}, self.scalar_type());
  kernels::likelihood_loss(view_of(output), view_of(total_weight), view_of(self), targets);
  return {output, total_weight};
}

std::tuple<Tensor, Tensor> nll_loss2d_forward(const Tensor& self, const Tensor& target,
                                              const std::optional<Tensor>& weight,
                                              int64_t reduction, int64_t ignore_index) {
  Tensor output = new_tensor(self, {0});
  Tensor total_weight = new_tensor(self, {});
  return nll_loss2d_forward_output(self, target, weight, reduction, ignore_index, output,
                                   total_weight);
}

Tensor& nll_loss2d_backward_grad_input(const Tensor& gradient, const Tensor& self,
                                       const Tensor& target, const std::optional<Tensor>& weight,
                                       int64_t reduction, int64_t ignore_index,
                                       const Tensor& total_weight, Tensor& out) {
  check_spatial(self, target);
  prepare_out(out, self, self.sizes(), self.scalar_type());
  backward(out, gradient, target, total_weight,
           targets_of(self, target, weight.value_or(Tensor()), reduction, ignore_index));
  return out;
}

Tensor nll_loss2d_backward(const Tensor& gradient, const Tensor& self, const Tensor& target,
                           const std::optional<Tensor>& weight, int64_t reduction,
                           int64_t ignore_index, const Tensor& total_weight) {
  Tensor out = new_tensor(self, self.sizes());
  return nll_loss2d_backward_grad_input(gradient, self, target, weight, reduction, ignore_index,
                                        total_weight, out);
}

}  // namespace hekla::aten::ops
