// Jacobi's method: sweeps of plane rotations, until none is left to make. The matrices are square,
// and scaled so that their largest elements are near one.
#pragma once

#include <cstdint>

#include "kernels/linalg/core/matrix.h"

namespace hekla::kernels::linalg {

enum class Sides : uint8_t {
  One,  // matrix becomes matrix × V, whose columns are orthogonal.
  Two,  // A Hermitian matrix gets the diagonal of Vᴴ × matrix × V, which has no other elements.
};

// Writes the unitary V to `vectors` if that has rows, and one to `info` where the sweeps did not
// converge. Waits for the device after each sweep, unless the matrices fit a tile.
void run_jacobi(Sides sides, const Matrix& matrix, const Matrix& vectors, const Matrix& info);

}  // namespace hekla::kernels::linalg
