// Complex tensors, which kernels see as two real views.
#pragma once

#include <ATen/core/Tensor.h>

#include <type_traits>

#include "aten/core/arguments.h"
#include "kernels/core/view.h"

namespace hekla::aten {

inline constexpr const char* kComplexFunctions = "kernels/elementwise/functions/complex.glsl";

// The real part, or with `part` 1 the imaginary one, as stored: a lazy conjugation is not applied.
kernels::View part_of(const at::TensorBase& tensor, int part);

// Whether kernels can compute with the tensor's dtype, or with that of its parts.
inline bool has_computable_parts(const at::Tensor& tensor) {
  return !tensor.defined() || is_computable(c10::toRealValueType(tensor.scalar_type()));
}

template <class... Values>
bool have_computable_parts(const Values&... values) {
  const auto is_computable = []<class Value>(const Value& value) {
    if constexpr (std::is_same_v<Value, at::Tensor>) return has_computable_parts(value);
    return true;
  };
  return (is_computable(values) && ...);
}

}  // namespace hekla::aten
