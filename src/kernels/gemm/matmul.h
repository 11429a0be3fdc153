// Batched matrix products.
#pragma once

#include <optional>

#include "kernels/core/scalar.h"
#include "kernels/core/view.h"
#include "kernels/gemm/precision.h"
#include "kernels/gemm/problem.h"

namespace hekla::kernels {

// result = alpha × left × right + beta × addend, for views of two or three dimensions. The addend
// is broadcast, and ignored where beta is zero. A result of two dimensions with factors of three
// takes the sum over the batch.
void matmul(Precision allowed, const View& result, const View& left, const View& right,
            const std::optional<View>& addend = std::nullopt, Scalar alpha = 1, Scalar beta = 1);

// The product of two Int8 matrices, summed in Int32.
void matmul_int8(const View& result, const View& left, const View& right);

// A view of two or three dimensions as matrices. One of two repeats over `batch`.
Matrices matrices_of(const View& view, int64_t batch = 1);

// A grouped product, whose groups end at `ends`:
//
//   (M, K) × (G, K, N) gives (M, N), with groups of rows
//   (G, M, K) × (K, N) gives (M, N), with groups of columns
//   (M, K) × (K, N) gives (G, M, N), with groups of K
//
// `scales` are those of Gemm.
void grouped_matmul(Precision allowed, const View& result, const View& left, const View& right,
                    const View& ends, std::array<const View*, 2> scales = {});

}  // namespace hekla::kernels
