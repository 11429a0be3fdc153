// Triangular systems.
#pragma once

#include <cstdint>

#include "kernels/linalg/core/matrix.h"

namespace hekla::kernels::linalg {

// How a system's diagonal acts on an unknown. system.glsl has the same numbers.
enum class Diagonal : uint8_t { Divides, Unit, Multiplies };

// One triangle of square matrices. The other is never read.
struct Triangle {
  static Triangle lower(const Matrix& matrix, Diagonal kind = Diagonal::Divides) {
    return {matrix, matrix.diagonal(), false, kind};
  }
  static Triangle upper(const Matrix& matrix, Diagonal kind = Diagonal::Divides) {
    return {matrix, matrix.diagonal(), true, kind};
  }

  [[nodiscard]] Triangle transposed() const {
    return {matrix.transposed(), diagonal, !is_upper, kind};
  }
  [[nodiscard]] Triangle conjugate() const {
    return {matrix.conjugate(), diagonal.conjugate(), is_upper, kind};
  }
  [[nodiscard]] Triangle adjoint() const { return transposed().conjugate(); }

  Matrix matrix;
  Matrix diagonal;
  bool is_upper;
  Diagonal kind;
};

// Replaces `sides` with the X of triangle × X = sides.
void solve(const Triangle& triangle, const Matrix& sides);

}  // namespace hekla::kernels::linalg
