// Decompositions with real values and unitary vectors. `values` are real columns.
#pragma once

#include <optional>

#include "kernels/linalg/core/matrix.h"

namespace hekla::kernels::linalg {

// The eigenvalues of Hermitian matrices, in ascending order. Reads the lower triangle, which
// `vectors` may overlap. `info` is positive on failure.
void decompose_hermitian(const Matrix& matrix, const Matrix& values,
                         const std::optional<Matrix>& vectors, const Matrix& info);

// matrix = left × values × rightᴴ. Columns beyond the number of values complete a basis.
struct SingularVectors {
  Matrix left;
  Matrix right;
};

// LAPACK's `info` for a matrix with an infinity or NaN.
inline constexpr int kNonFiniteInput = -4;

// The singular values, in descending order. `info` is positive if the iteration failed.
void decompose_singular(const Matrix& matrix, const Matrix& values,
                        const std::optional<SingularVectors>& vectors, const Matrix& info);

}  // namespace hekla::kernels::linalg
