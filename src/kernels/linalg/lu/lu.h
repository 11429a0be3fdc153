// Gaussian elimination. Pivots are LAPACK's: Int32, counted from one, and each the row that its own
// row was swapped with in turn.
#pragma once

#include <cstdint>

#include "kernels/linalg/core/matrix.h"

namespace hekla::kernels::linalg {

enum class Pivoting : uint8_t { None, Rows };
enum class Direction : uint8_t { Forward, Backward };

// Replaces matrices of any shape with the L and U of P L U, where L has a unit diagonal. `info`
// gets the number of the first pivot that is zero, or zero.
void factor_lu(const Matrix& matrix, const Matrix& pivots, const Matrix& info, Pivoting pivoting);

// Replaces `sides` with the X of A X = sides, or of Aᵀ X = sides.
void solve_lu(const Matrix& factors, const Matrix& pivots, const Matrix& sides, bool is_transposed);

// Makes the swaps from number `first` on, in matrices of any dtype of 4 bytes or more. A pivot that
// names no row is a fault.
void swap_rows(const Matrix& matrix, const Matrix& pivots, Direction direction, int64_t first = 0);

}  // namespace hekla::kernels::linalg
