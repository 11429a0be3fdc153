// What matrix products share: their checks, and the preparation of their factors.
#pragma once

#include <ATen/DimVector.h>
#include <ATen/core/Tensor.h>

#include <optional>

#include "kernels/gemm/precision.h"

namespace hekla::aten {

// By PyTorch's switches for float32.
kernels::Precision allowed_precision();

void check_factors(const at::Tensor& left, const at::Tensor& right);
// Raises unless the dtype is float32 or a 16-bit float.
void check_rows(const at::Tensor& rows);
// Checks the operands of a grouped product, and returns the sizes of its result.
at::DimVector grouped_sizes(const at::Tensor& left, const at::Tensor& right,
                            const std::optional<at::Tensor>& ends);

// The tensor, or a copy of it, contiguous and starting at a multiple of `bytes`.
at::Tensor dense_and_aligned(const at::Tensor& tensor, size_t bytes);

}  // namespace hekla::aten
