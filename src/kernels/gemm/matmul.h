// Batched matrix products.
#pragma once

#include <optional>

#include "kernels/core/scalar.h"
#include "kernels/core/view.h"
#include "kernels/gemm/precision.h"

namespace hekla::kernels {

// result = alpha × left × right + beta × addend, for views of two or three dimensions. The addend
// is broadcast, and ignored where beta is zero. A result of two dimensions with factors of three
// takes the sum over the batch.
void matmul(Precision allowed, const View& result, const View& left, const View& right,
            const std::optional<View>& addend = std::nullopt, Scalar alpha = 1, Scalar beta = 1);

}  // namespace hekla::kernels
