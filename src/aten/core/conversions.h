// Casts that involve a complex dtype, an 8-bit float, or an unsigned integer wider than a byte.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "kernels/quantised/formats.h"

namespace hekla::aten {

// Empty for other dtypes.
std::optional<kernels::Float8Format> float8_format(at::ScalarType type);

// The unsigned integers wider than a byte, and the 8-bit floats that can be cast.
bool is_only_stored(at::ScalarType type);

// Both tensors are on one device. Returns false, with nothing done, if it has no kernel for them.
bool try_convert(const at::Tensor& to, const at::Tensor& from);

}  // namespace hekla::aten
