// The factorisation L D Lᵀ of symmetric matrices, or L D Lᴴ of Hermitian ones, with Bunch and
// Kaufman's pivots. D has blocks of one and two rows. Factors and pivots are kept as LAPACK's.
#pragma once

#include "kernels/linalg/core/matrix.h"

namespace hekla::kernels::linalg {

// Replaces the lower triangle with the factors, and the upper one with zeros. `info` gets the
// number of the first block that is zero, or zero.
void factor_ldl(const Matrix& matrix, const Matrix& pivots, const Matrix& info, bool is_hermitian);

// Replaces `sides` with the X of A X = sides.
void solve_ldl(const Matrix& factors, const Matrix& pivots, const Matrix& sides, bool is_hermitian);

}  // namespace hekla::kernels::linalg
