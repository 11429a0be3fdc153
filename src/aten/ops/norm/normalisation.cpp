#include "generated/normalisation.h"

#include <ATen/OpMathType.h>
#include <ATen/native/layer_norm.h>

#include <limits>

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/ops/norm/statistics.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using kernels::Axes;

void check_groups(const Tensor& input, int64_t batch, int64_t channels, int64_t groups) {
  TORCH_CHECK(input.dim() >= 2 && input.size(0) == batch && input.size(1) == channels,
              "group_norm: expected a batch of ", batch, " with ", channels,
              " channels, but got input of size ", input.sizes());
  TORCH_CHECK(groups > 0 && channels % groups == 0,
              "Expected number of channels in input to be divisible by num_groups, but got input "
              "of shape ",
              input.sizes(), " and num_groups=", groups);
}

// The shapes of layer and RMS normalisation, checked.
struct Layers {
  Layers(const Tensor& input, at::IntArrayRef shape, const OptionalTensor& weight,
         const OptionalTensor& bias)
      : first_dim(static_cast<int>(input.dim() - std::ssize(shape))) {
    at::native::_check_layer_norm_inputs(input, shape, weight.value_or(Tensor()),
                                         bias.value_or(Tensor()));
    parameter_dtype = check_parameters(input, shape, {weight, bias});
    statistics_shape = reduced_shape(input, Axes::from(first_dim), true);
  }

  int first_dim;
  at::ScalarType parameter_dtype;
  at::DimVector statistics_shape;
};

ThreeTensors normalise_layers(const Tensor& input, at::IntArrayRef shape,
                              const OptionalTensor& weight, const OptionalTensor& bias,
                              double epsilon, bool centres) {
  const Layers layers(input, shape, weight, bias);
  Tensor out = new_tensor(input, input.sizes());
  Tensor scale = new_tensor(input, layers.statistics_shape, at::toOpMathType(input.scalar_type()));
  Tensor mean = centres ? new_tensor(scale, scale.sizes()) : Tensor();
  kernels::layer_norm(view_of(out), {optional_view_of(mean), view_of(scale)},
                      view_of(with_dense_rows(input)), layers.first_dim,
                      {optional_view_of(weight), optional_view_of(bias)}, epsilon);
  return {std::move(out), std::move(mean), std::move(scale)};
}

// The vector that a weight of weight normalisation holds, one for each slice along `dim`.
Tensor for_each_slice(const Tensor& values, const Tensor& input, int64_t dim) {
  Tensor vector = values.reshape(-1);
  check_parameters(input, input.size(dim), {vector});
  return vector;
}

}  // namespace

ThreeTensors native_group_norm(const Tensor& input, const OptionalTensor& weight,
                               const OptionalTensor& bias, int64_t batch, int64_t channels,
                               int64_t /*positions*/, int64_t groups, double epsilon) {
  check_groups(input, batch, channels, groups);
  Tensor out = new_in_format_of(input);
  Tensor mean =
      new_tensor(input, {batch, groups}, check_parameters(input, channels, {weight, bias}));
  Tensor scale = new_tensor(mean, mean.sizes());
  kernels::group_norm(view_of(out), {view_of(mean), view_of(scale)}, view_of(input),
                      {optional_view_of(weight), optional_view_of(bias)}, epsilon);
  return {std::move(out), std::move(mean), std::move(scale)};
}

ThreeTensors native_group_norm_backward(const Tensor& gradient, const Tensor& input,
                                        const Tensor& mean, const Tensor& scale,
                                        const OptionalTensor& weight, int64_t batch,
                                        int64_t channels, int64_t /*positions*/, int64_t groups,
                                        std::array<bool, 3> wanted) {
  check_groups(input, batch, channels, groups);
  check_parameters(input, channels, {weight});
  const NormalisationGradients gradients(
      input, true, channels, check_parameters(input, {batch, groups}, {mean, scale}), wanted);
  if (input.numel() > 0) {
    kernels::group_norm_backward(gradients.views(), view_of(gradient_for(input, gradient)),
                                 view_of(input), optional_view_of(weight),
                                 {view_of(mean), view_of(scale)});
  }
  return gradients.tensors;
}

ThreeTensors native_layer_norm(const Tensor& input, at::IntArrayRef shape,
                               const OptionalTensor& weight, const OptionalTensor& bias,
                               double epsilon) {
  return normalise_layers(input, shape, weight, bias, epsilon, true);
}

ThreeTensors native_layer_norm_backward(const Tensor& gradient, const Tensor& input,
                                        at::IntArrayRef shape, const Tensor& mean,
                                        const Tensor& scale, const OptionalTensor& weight,
                                        const OptionalTensor& bias, std::array<bool, 3> wanted) {
  const Layers layers(input, shape, weight, bias);
  check_parameters(input, layers.statistics_shape, {mean, scale});
  const Tensor rows = with_dense_rows(input);
  const NormalisationGradients gradients(input, false, shape, layers.parameter_dtype, wanted);
  kernels::layer_norm_backward(
      gradients.views(), view_of(with_dense_rows(gradient_for(rows, gradient))), view_of(rows),
      layers.first_dim, optional_view_of(weight), {optional_view_of(mean), view_of(scale)});
  return gradients.tensors;
}

std::tuple<Tensor, Tensor> _fused_rms_norm(const Tensor& input, at::IntArrayRef shape,
                                           const OptionalTensor& weight,
                                           std::optional<double> epsilon) {
  const double smallest = input.scalar_type() == at::kDouble
                              ? std::numeric_limits<double>::epsilon()
                              : std::numeric_limits<float>::epsilon();
  const auto [out, mean, scale] =
      normalise_layers(input, shape, weight, {}, epsilon.value_or(smallest), false);
  return {out, scale};
}

std::tuple<Tensor, Tensor> _fused_rms_norm_backward(const Tensor& gradient, const Tensor& input,
                                                    at::IntArrayRef shape, const Tensor& scale,
                                                    const OptionalTensor& weight,
                                                    std::array<bool, 2> wanted) {
  const auto [of_input, of_weight, of_bias] = ops::native_layer_norm_backward(
      gradient, input, shape, {}, scale, weight, {}, {wanted[0], wanted[1], false});
  return {of_input, of_weight};
}

std::tuple<Tensor, Tensor> _weight_norm_interface(const Tensor& input, const Tensor& weight,
                                                  int64_t dim) {
  const Tensor weights = for_each_slice(weight, input, dim);
  Tensor out = new_tensor(input, input.sizes());
  Tensor norms = new_tensor(input, weight.sizes(), at::toOpMathType(input.scalar_type()));
  kernels::weight_norm(view_of(out), view_of(norms.view(-1)), view_of(input), wrap_dim(dim, input),
                       view_of(weights));
  return {std::move(out), std::move(norms)};
}

std::tuple<Tensor, Tensor> _weight_norm_interface_backward(const Tensor& gradient,
                                                           const Tensor& input,
                                                           const Tensor& weight,
                                                           const Tensor& norms, int64_t dim) {
  const NormalisationGradients gradients(input, false, input.size(dim), weight.scalar_type(),
                                         {true, true, false});
  kernels::weight_norm_backward(gradients.views(), view_of(gradient_for(input, gradient)),
                                view_of(input), wrap_dim(dim, input),
                                view_of(for_each_slice(weight, input, dim)),
                                view_of(for_each_slice(norms, input, dim)));
  return {std::get<0>(gradients.tensors), std::get<1>(gradients.tensors).view(weight.sizes())};
}

}  // namespace hekla::aten::ops
