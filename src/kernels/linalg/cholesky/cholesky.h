// Cholesky's factorisation of Hermitian, positive definite matrices.
#pragma once

#include "kernels/linalg/core/matrix.h"

namespace hekla::kernels::linalg {

// Replaces the lower triangle with the L of matrix = L Lᴴ, and may overwrite the upper one. `info`
// gets the order of the first leading minor that is not positive definite, or zero.
void factor_cholesky(const Matrix& matrix, const Matrix& info);

// Replaces `sides` with the X of L Lᴴ X = sides.
void solve_cholesky(const Matrix& factor, const Matrix& sides);

// Replaces L with the inverse of L Lᴴ.
void invert_cholesky(const Matrix& factor);

}  // namespace hekla::kernels::linalg
