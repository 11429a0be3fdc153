#include "aten/ops/norm/statistics.h"

#include <ATen/OpMathType.h>

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "gpu/support/error.h"

namespace hekla::aten {

at::ScalarType check_parameters(const at::Tensor& input, at::IntArrayRef sizes,
                                std::initializer_list<OptionalTensor> parameters) {
  check_floating(input, gpu::current_operator());
  std::optional<at::ScalarType> first;
  for (const OptionalTensor& parameter : parameters) {
    if (!parameter || !parameter->defined()) continue;
    const at::ScalarType dtype = parameter->scalar_type();
    TORCH_CHECK(dtype == input.scalar_type() || dtype == at::toOpMathType(input.scalar_type()),
                gpu::current_operator(), ": expected scalar type ", input.scalar_type(),
                " but found ", dtype, ". Cast the module or its input.");
    TORCH_CHECK(parameter->sizes() == sizes, gpu::current_operator(),
                ": expected a parameter or statistic of size ", sizes, ", but got ",
                parameter->sizes());
    first = first.value_or(dtype);
  }
  return first.value_or(input.scalar_type());
}

at::Tensor new_in_format_of(const at::Tensor& input) {
  at::Tensor result = new_tensor(input, input.sizes());
  if (!input.is_contiguous()) {
    result.unsafeGetTensorImpl()->empty_tensor_restride(input.suggest_memory_format());
  }
  return result;
}

at::Tensor gradient_for(const at::Tensor& input, const at::Tensor& gradient) {
  TORCH_CHECK(gradient.sizes() == input.sizes(), gpu::current_operator(),
              ": expected a gradient of size ", input.sizes(), ", but got ", gradient.sizes());
  const at::MemoryFormat format = input.suggest_memory_format();
  return gradient.suggest_memory_format() == format ? gradient : gradient.contiguous(format);
}

NormalisationGradients::NormalisationGradients(const at::Tensor& input, bool keeps_format,
                                               at::IntArrayRef parameter_sizes,
                                               at::ScalarType parameter_dtype,
                                               std::array<bool, 3> wanted) {
  auto& [of_input, of_weight, of_bias] = tensors;
  if (wanted[0])
    of_input = keeps_format ? new_in_format_of(input) : new_tensor(input, input.sizes());
  if (wanted[1]) of_weight = new_tensor(input, parameter_sizes, parameter_dtype);
  if (wanted[2]) of_bias = new_tensor(input, parameter_sizes, parameter_dtype);
  if (input.numel() > 0) return;
  for (const at::Tensor& sum : {of_weight, of_bias}) {
    if (sum.defined()) sum.zero_();
  }
}

kernels::Gradients NormalisationGradients::views() const {
  const auto& [of_input, of_weight, of_bias] = tensors;
  return {optional_view_of(of_input), {optional_view_of(of_weight), optional_view_of(of_bias)}};
}

}  // namespace hekla::aten
