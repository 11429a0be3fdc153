#include "generated/batch_norm.h"

#include <ATen/OpMathType.h>

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/ops/norm/statistics.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;

int64_t channels_of(const Tensor& input) {
  TORCH_CHECK(input.dim() >= 2, "batch_norm: expected at least 2 dimensions, but got ",
              input.dim());
  return input.size(1);
}

kernels::Moments running_moments(const OptionalTensor& mean, const OptionalTensor& variance,
                                 bool training) {
  kernels::Moments moments{optional_view_of(mean), optional_view_of(variance)};
  TORCH_CHECK_VALUE(moments.mean.has_value() == moments.variance.has_value(),
                    "running_mean and running_var must either both be None or neither be None");
  TORCH_CHECK(training || moments.mean, "running_mean must be defined in evaluation mode");
  return moments;
}

}  // namespace

std::tuple<Tensor&, Tensor&, Tensor&> native_batch_norm_out(
    const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
    const OptionalTensor& running_mean, const OptionalTensor& running_var, bool training,
    double momentum, double epsilon, Tensor& out, Tensor& mean, Tensor& scale) {
  const int64_t channels = channels_of(input);
  check_parameters(input, channels, {weight, bias, running_mean, running_var});
  const kernels::Affine affine{optional_view_of(weight), optional_view_of(bias)};
  const kernels::Moments running = running_moments(running_mean, running_var, training);
  prepare_out(out, input, input.sizes(), input.scalar_type());
  for (const Tensor* saved : {&mean, &scale}) {
    prepare_out(*saved, input, training ? channels : 0, saved->scalar_type());
  }
  if (training) {
    TORCH_CHECK(input.numel() > 0, "input tensor must have at least one element, but got ",
                "input_sizes = ", input.sizes());
    kernels::batch_norm_training(view_of(out), {view_of(mean), view_of(scale)}, running,
                                 view_of(input), affine, momentum, epsilon);
  } else {
    kernels::batch_norm_inference(view_of(out), view_of(input), affine, running, epsilon);
  }
  return {out, mean, scale};
}

ThreeTensors native_batch_norm(const Tensor& input, const OptionalTensor& weight,
                               const OptionalTensor& bias, const OptionalTensor& running_mean,
                               const OptionalTensor& running_var, bool training, double momentum,
                               double epsilon) {
  const int64_t saved = training ? channels_of(input) : 0;
  Tensor out = new_in_format_of(input);
  Tensor mean = new_tensor(input, saved, at::toOpMathType(input.scalar_type()));
  Tensor scale = new_tensor(mean, saved);
  return native_batch_norm_out(input, weight, bias, running_mean, running_var, training, momentum,
                               epsilon, out, mean, scale);
}

ThreeTensors native_batch_norm_backward(const Tensor& gradient, const Tensor& input,
                                        const OptionalTensor& weight,
                                        const OptionalTensor& running_mean,
                                        const OptionalTensor& running_var,
                                        const OptionalTensor& mean, const OptionalTensor& scale,
                                        bool training, double epsilon, std::array<bool, 3> wanted) {
  const int64_t channels = channels_of(input);
  const at::ScalarType dtype =
      check_parameters(input, channels, {weight, running_mean, running_var});
  const Tensor matched = gradient_for(input, gradient);
  const NormalisationGradients gradients(input, true, channels, dtype, wanted);
  if (training) {
    check_parameters(input, channels, {mean, scale});
    const kernels::Statistics saved{optional_view_of(mean), optional_view_of(scale)};
    TORCH_CHECK(saved.mean && saved.scale, "save_mean and save_invstd must be defined in training");
    kernels::batch_norm_training_backward(gradients.views(), view_of(matched), view_of(input),
                                          optional_view_of(weight), saved);
  } else {
    kernels::batch_norm_inference_backward(
        gradients.views(), view_of(matched), view_of(input), optional_view_of(weight),
        running_moments(running_mean, running_var, training), epsilon);
  }
  return gradients.tensors;
}

ThreeTensors _native_batch_norm_legit(const Tensor& input, const OptionalTensor& weight,
                                      const OptionalTensor& bias, Tensor& running_mean,
                                      Tensor& running_var, bool training, double momentum,
                                      double epsilon) {
  return ops::native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum,
                                epsilon);
}

ThreeTensors _native_batch_norm_legit_no_stats(const Tensor& input, const OptionalTensor& weight,
                                               const OptionalTensor& bias, bool training,
                                               double momentum, double epsilon) {
  return ops::native_batch_norm(input, weight, bias, {}, {}, training, momentum, epsilon);
}

std::tuple<Tensor&, Tensor&, Tensor&> _native_batch_norm_legit_out(
    const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
    Tensor& running_mean, Tensor& running_var, bool training, double momentum, double epsilon,
    Tensor& out, Tensor& mean, Tensor& scale) {
  return native_batch_norm_out(input, weight, bias, running_mean, running_var, training, momentum,
                               epsilon, out, mean, scale);
}

std::tuple<Tensor&, Tensor&, Tensor&> _native_batch_norm_legit_no_stats_out(
    const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias, bool training,
    double momentum, double epsilon, Tensor& out, Tensor& mean, Tensor& scale) {
  return native_batch_norm_out(input, weight, bias, {}, {}, training, momentum, epsilon, out, mean,
                               scale);
}

std::tuple<Tensor&, Tensor&, Tensor&, Tensor&> _batch_norm_with_update_out(
    const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
    Tensor& running_mean, Tensor& running_var, double momentum, double epsilon, Tensor& out,
    Tensor& mean, Tensor& scale, Tensor& reserve) {
  native_batch_norm_out(input, weight, bias, running_mean, running_var, true, momentum, epsilon,
                        out, mean, scale);
  return {out, mean, scale, reserve};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> _batch_norm_with_update(
    const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
    Tensor& running_mean, Tensor& running_var, double momentum, double epsilon) {
  return std::tuple_cat(ops::native_batch_norm(input, weight, bias, running_mean, running_var, true,
                                               momentum, epsilon),
                        std::tuple(new_tensor(input, {0}, at::kByte)));
}

ThreeTensors batch_norm_backward(const Tensor& gradient, const Tensor& input, const Tensor& weight,
                                 const OptionalTensor& running_mean,
                                 const OptionalTensor& running_var, const OptionalTensor& mean,
                                 const OptionalTensor& scale, bool training, double epsilon,
                                 std::array<bool, 3> wanted, const Tensor& /*reserve*/) {
  return ops::native_batch_norm_backward(gradient, input, weight, running_mean, running_var, mean,
                                         scale, training, epsilon, wanted);
}

}  // namespace hekla::aten::ops
