// Copies and rescales matrices, element by element.
#pragma once

#include <cstdint>

#include "kernels/linalg/core/matrix.h"

namespace hekla::kernels::linalg {

// What a copy makes of its input. rewrite.glsl has the same numbers.
enum class Form : uint8_t {
  Same,
  Identity,    // Reads nothing.
  Upper,       // Zeros below the diagonal.
  Hessenberg,  // Zeros below the first subdiagonal.
  UnitLower,   // Ones on the diagonal, and zeros above it.
  Hermitian,   // The lower triangle, mirrored.
};

// `output` has the input's shape, and may be the input itself unless the form is Hermitian.
void rewrite(const Matrix& output, const Matrix& input, Form form = Form::Same);

// Column j of `output` is column order[j] of `input`, negated if the real part of signs[j] is
// negative.
void pick_columns(const Matrix& output, const Matrix& input, const Matrix& order,
                  const Matrix& signs = {});

// Brings the largest part of each column, or of each matrix, near one. The factors are powers of
// two, so nothing is rounded, and sums of squares then neither overflow nor vanish.
class Scaling {
 public:
  enum class Of : uint8_t { Columns, Matrices };

  Scaling(const Matrix& matrix, Of extent);

  // Multiplies the elements on and above the diagonal by what was divided out.
  void restore_upper(const Matrix& matrix) const;
  // The same for all elements, which may be real though the scaled matrix was not.
  void restore(const Matrix& matrix) const;
  // Sets `info` to `code` for each matrix that holds an infinity or NaN. Needs Of::Matrices.
  void flag_non_finite(const Matrix& info, int code) const;

 private:
  void rescale(const Matrix& matrix, int direction, bool only_upper) const;

  Scratch largest_;
};

}  // namespace hekla::kernels::linalg
