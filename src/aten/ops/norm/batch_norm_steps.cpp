#include "generated/batch_norm_steps.h"

#include <ATen/OpMathType.h>
#include <ATen/ops/var_mean.h>

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/ops/norm/statistics.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;

bool is_given(const OptionalTensor& tensor) { return tensor && tensor->defined(); }

Tensor weighted(const Tensor& scale, const OptionalTensor& weight) {
  return is_given(weight) ? scale.mul(*weight) : scale;
}

}  // namespace

std::tuple<Tensor, Tensor> batch_norm_stats(const Tensor& input, double epsilon) {
  check_floating(input, "batch_norm_stats");
  const Tensor mean = new_tensor(input, input.size(1), at::toOpMathType(input.scalar_type()));
  const Tensor scale = new_tensor(mean, mean.sizes());
  kernels::batch_norm_training({}, {view_of(mean), view_of(scale)}, {}, view_of(input), {}, 0,
                               epsilon);
  return {mean, scale};
}

// The mean and the biased variance of each channel.
std::tuple<Tensor, Tensor> batch_norm_update_stats(const Tensor& input,
                                                   const OptionalTensor& running_mean,
                                                   const OptionalTensor& running_var,
                                                   double momentum) {
  const at::ScalarType dtype = check_parameters(input, input.size(1), {running_mean, running_var});
  TORCH_CHECK(input.numel() > 0, "input tensor must have at least one element, but got ",
              "input_sizes = ", input.sizes());
  at::DimVector dims{0};
  for (int64_t dim = 2; dim < input.dim(); ++dim) dims.push_back(dim);
  const auto [variance, mean] = at::var_mean(input.to(dtype), dims, /*unbiased=*/false);
  const auto count = static_cast<double>(slice_length(input, kernels::Axes::all_but(1)));
  if (is_given(running_mean)) running_mean->lerp_(mean, momentum);
  if (is_given(running_var)) running_var->lerp_(variance.mul(count / (count - 1)), momentum);
  return {mean, variance};
}

std::tuple<Tensor, Tensor> batch_norm_gather_stats_with_counts(
    const Tensor& /*input*/, const Tensor& means, const Tensor& scales,
    const OptionalTensor& running_mean, const OptionalTensor& running_var, double momentum,
    double epsilon, const Tensor& given_counts) {
  const Tensor counts = given_counts.to(means.scalar_type()).reshape({-1, 1});
  const Tensor total = counts.sum();
  const Tensor mean = means.mul(counts).sum(0).div_(total);
  const Tensor spreads = scales.pow(-2).sub_(epsilon).add_(means.sub(mean).square_());
  const Tensor squares = spreads.mul_(counts).masked_fill_(counts.eq(0), 0).sum(0);
  if (is_given(running_mean)) running_mean->mul_(1 - momentum).add_(mean, momentum);
  if (is_given(running_var))
    running_var->mul_(1 - momentum).add_(squares.div(total.sub(1)), momentum);
  return {mean, squares.div(total).add_(epsilon).rsqrt_()};
}

std::tuple<Tensor, Tensor> batch_norm_gather_stats(const Tensor& input, const Tensor& means,
                                                   const Tensor& scales,
                                                   const OptionalTensor& running_mean,
                                                   const OptionalTensor& running_var,
                                                   double momentum, double epsilon, int64_t count) {
  return ops::batch_norm_gather_stats_with_counts(input, means, scales, running_mean, running_var,
                                                  momentum, epsilon,
                                                  means.new_full({means.size(0)}, count));
}

Tensor batch_norm_elemt(const Tensor& input, const OptionalTensor& weight,
                        const OptionalTensor& bias, const Tensor& mean, const Tensor& scale,
                        double /*epsilon*/) {
  check_parameters(input, input.size(1), {weight, bias, mean, scale});
  Tensor out = new_in_format_of(input);
  kernels::batch_norm_inference(view_of(out), view_of(input),
                                {view_of(weighted(scale, weight)), optional_view_of(bias)},
                                {view_of(mean)}, 0);
  return out;
}

std::tuple<Tensor, Tensor, Tensor, Tensor> batch_norm_backward_reduce(
    const Tensor& gradient, const Tensor& input, const Tensor& mean, const Tensor& scale,
    const OptionalTensor& weight, bool /*wants_input*/, bool wants_weight, bool wants_bias) {
  const at::ScalarType dtype = check_parameters(input, input.size(1), {weight, mean, scale});
  const Tensor total = new_tensor(mean, mean.sizes());
  const Tensor moment = new_tensor(mean, mean.sizes());
  kernels::batch_norm_training_backward({.affine = {view_of(moment), view_of(total)}},
                                        view_of(gradient_for(input, gradient)), view_of(input), {},
                                        {view_of(mean), view_of(scale.new_ones(scale.sizes()))});
  return {total, moment, wants_weight ? moment.mul(scale).to(dtype) : Tensor(),
          wants_bias ? total.to(dtype, /*non_blocking=*/false, /*copy=*/true) : Tensor()};
}

Tensor batch_norm_backward_elemt(const Tensor& gradient, const Tensor& input, const Tensor& mean,
                                 const Tensor& scale, const OptionalTensor& weight,
                                 const Tensor& total, const Tensor& moment, const Tensor& counts) {
  check_parameters(input, input.size(1), {weight, mean, scale, total, moment});
  // The kernel divides by this device's own count.
  const Tensor share = counts.sum()
                           .to(scale.scalar_type())
                           .reciprocal_()
                           .mul(slice_length(input, kernels::Axes::all_but(1)));
  Tensor out = new_in_format_of(input);
  kernels::batch_norm_shared_backward(view_of(out), view_of(gradient_for(input, gradient)),
                                      view_of(input), optional_view_of(weight),
                                      {view_of(mean), view_of(scale)},
                                      {view_of(weighted(moment.mul(scale), weight).mul(share)),
                                       view_of(weighted(total, weight).mul(share))});
  return out;
}

}  // namespace hekla::aten::ops
