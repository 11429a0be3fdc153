#include "kernels/linalg/jacobi/spectral.h"

#include "kernels/linalg/core/rewrite.h"
#include "kernels/linalg/jacobi/jacobi.h"
#include "kernels/linalg/qr/qr.h"
#include "kernels/reduce/reductions.h"
#include "kernels/sort/sort.h"

namespace hekla::kernels::linalg {
namespace {

// The real parts of a batch of columns, as the rows of a view.
View rows_of(const Matrix& vector) { return vector.view().select(3, 0).select(2, 0); }

// With matrix = Q R, Jacobi's method makes the columns of Rᴴ V orthogonal. Their lengths are the
// values, their directions the right vectors, and Q V the left ones. Rᴴ converges sooner than the
// matrix would, and is square.
void decompose_tall(const Matrix& matrix, const Matrix& values,
                    const std::optional<SingularVectors>& vectors, const Matrix& info) {
  const int64_t size = matrix.columns;
  const Scratch reflectors(matrix, matrix.rows, size);
  const Scratch taus(matrix, size, 1);
  rewrite(reflectors, matrix);
  const Scaling scaling(reflectors, Scaling::Of::Matrices);
  factor_qr(reflectors, taus);

  const Scratch columns(matrix, size, size);
  const Scratch rotations(matrix, vectors ? size : 0, size);
  rewrite(columns.adjoint(), reflectors.some_rows(0, size), Form::Upper);
  run_jacobi(Sides::One, columns, rotations, info);
  scaling.flag_non_finite(info, kNonFiniteInput);

  const Scratch lengths(matrix, size, 1, matrix.dtype);
  const Scratch order(matrix, size, 1, DType::Int64);
  vector_norm(rows_of(lengths), columns.view(), Axes::only(1) | Axes::only(3), 2);
  sort(Order::Descending, rows_of(values), rows_of(order), rows_of(lengths), 1);
  scaling.restore(values);
  if (!vectors) return;

  // A column of no length has no direction. Another QR gives it one, and keeps the others' but for
  // their signs.
  const auto& [left, right] = *vectors;
  const Scratch right_taus(matrix, size, 1);
  pick_columns(right, columns, order);
  factor_qr(right, right_taus);
  if (left.rows > size) rewrite(left, left, Form::Identity);
  pick_columns(left.block(0, 0, size, size), rotations, order, right.diagonal());
  form_q(right, right_taus);
  apply_q(reflectors, taus, left, false);
}

}  // namespace

void decompose_hermitian(const Matrix& matrix, const Matrix& values,
                         const std::optional<Matrix>& vectors, const Matrix& info) {
  if (matrix.empty()) return;
  const int64_t size = matrix.rows;
  const Scratch whole(matrix, size, size);
  const Scratch rotations(matrix, vectors ? size : 0, size);
  rewrite(whole, matrix, Form::Hermitian);
  const Scaling scaling(whole, Scaling::Of::Matrices);
  run_jacobi(Sides::Two, whole, rotations, info);
  scaling.flag_non_finite(info, 1);

  const Scratch order(matrix, size, 1, DType::Int64);
  sort(Order::Ascending, rows_of(values), rows_of(order), rows_of(whole.diagonal()), 1);
  scaling.restore(values);
  if (vectors) pick_columns(*vectors, rotations, order);
}

void decompose_singular(const Matrix& matrix, const Matrix& values,
                        const std::optional<SingularVectors>& vectors, const Matrix& info) {
  if (matrix.empty()) return;
  if (matrix.rows >= matrix.columns) {
    decompose_tall(matrix, values, vectors, info);
  } else if (vectors) {
    decompose_tall(matrix.adjoint(), values, SingularVectors{vectors->right, vectors->left}, info);
  } else {
    decompose_tall(matrix.adjoint(), values, std::nullopt, info);
  }
}

}  // namespace hekla::kernels::linalg
