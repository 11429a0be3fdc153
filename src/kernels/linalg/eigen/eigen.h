// Eigenvalues and eigenvectors of general square matrices.
#pragma once

#include <optional>

#include "kernels/linalg/core/matrix.h"

namespace hekla::kernels::linalg {

// `values` and `vectors` are complex. Vectors have unit length, and their largest element is real.
// Of a real matrix, each value is exactly real or is one of a pair of neighbours that are exactly
// conjugate. `info` is positive if the iteration failed, and negative for an infinity or NaN.
void decompose_general(const Matrix& matrix, const Matrix& values,
                       const std::optional<Matrix>& vectors, const Matrix& info);

}  // namespace hekla::kernels::linalg
