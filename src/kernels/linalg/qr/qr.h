// QR factorisation by Householder's reflectors, which are kept as LAPACK keeps them: vectors below
// the diagonal, and a factor tau for each. Q is their product.
#pragma once

#include "kernels/linalg/core/matrix.h"

namespace hekla::kernels::linalg {

// Replaces matrices of any shape with R and the reflectors.
void factor_qr(const Matrix& matrix, const Matrix& taus);
// The same for matrices with elements, of which the largest are near one.
void factor_scaled_qr(const Matrix& matrix, const Matrix& taus);

// Replaces `target` with Q × target, or with Qᴴ × target.
void apply_q(const Matrix& reflectors, const Matrix& taus, const Matrix& target, bool is_adjoint);

// Replaces the reflectors with as many columns of Q as the matrices have.
void form_q(const Matrix& matrix, const Matrix& taus);

}  // namespace hekla::kernels::linalg
