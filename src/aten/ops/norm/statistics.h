// What the normalisation operators share. Their statistics are float32 for 16-bit input.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <initializer_list>
#include <optional>
#include <tuple>

#include "kernels/normalisation/normalisation.h"

namespace hekla::aten {

using OptionalTensor = std::optional<at::Tensor>;
using ThreeTensors = std::tuple<at::Tensor, at::Tensor, at::Tensor>;

// Raises unless each tensor that is present has these sizes, and the input's dtype or, for 16-bit
// input, float32. Returns the dtype of the first, or else the input's.
at::ScalarType check_parameters(const at::Tensor& input, at::IntArrayRef sizes,
                                std::initializer_list<OptionalTensor> parameters);

// Uninitialised, and channels-last if `input` is.
at::Tensor new_in_format_of(const at::Tensor& input);

// Raises unless the gradient has the input's sizes. Copies it if the two are dense along different
// dimensions, as then one of them would be read twice without coalescing.
at::Tensor gradient_for(const at::Tensor& input, const at::Tensor& gradient);

// The gradients of the input, the weight and the bias; undefined where they are not wanted.
class NormalisationGradients {
 public:
  NormalisationGradients(const at::Tensor& input, bool keeps_format,
                         at::IntArrayRef parameter_sizes, at::ScalarType parameter_dtype,
                         std::array<bool, 3> wanted);

  [[nodiscard]] kernels::Gradients views() const;

  ThreeTensors tensors;
};

}  // namespace hekla::aten
