#include "kernels/linalg/core/matrix.h"

#include <algorithm>
#include <utility>

#include "kernels/gemm/gemm.h"

namespace hekla::kernels::linalg {
namespace {

Matrices part_of(const Matrix& matrix, int part) {
  const View view = matrix.view().select(3, part);
  const auto axis = [&](int dim) { return Axis(view.sizes[dim], view.strides[dim]); };
  return {view, axis(0), axis(1), axis(2)};
}

int sign_of(const Matrix& matrix, int part) { return part == 1 && matrix.is_conjugate ? -1 : 1; }

}  // namespace

View Matrix::view() const {
  return {address,
          dtype,
          {count, rows, columns, parts()},
          {batch_stride * parts(), row_stride * parts(), column_stride * parts(), 1}};
}

Matrix Matrix::block(int64_t row, int64_t column, int64_t height, int64_t width) const {
  Matrix result = *this;
  result.address += (row * row_stride + column * column_stride) * number_bytes();
  result.rows = height;
  result.columns = width;
  return result;
}

Matrix Matrix::diagonal() const {
  Matrix result = block(0, 0, std::min(rows, columns), 1);
  result.row_stride += column_stride;
  return result;
}

Matrix Matrix::upside_down() const {
  Matrix result = block(rows - 1, 0, rows, columns);
  result.row_stride = -row_stride;
  return result;
}

Matrix Matrix::transposed() const {
  Matrix result = *this;
  std::swap(result.rows, result.columns);
  std::swap(result.row_stride, result.column_stride);
  return result;
}

Matrix Matrix::conjugate() const {
  Matrix result = *this;
  result.is_conjugate = !is_conjugate;
  return result;
}

Scratch::Scratch(const Matrix& model, int64_t height, int64_t width)
    : Scratch(model, height, width, model.dtype, model.is_complex) {}

Scratch::Scratch(const Matrix& model, int64_t height, int64_t width, DType element)
    : Scratch(model, height, width, element, false) {}

Scratch::Scratch(const Matrix& model, int64_t height, int64_t width, DType element, bool has_pairs)
    : Matrix{0, element, has_pairs, false, model.count, height, width, height * width, 1, height},
      memory_(model.device(), element, {count, width, height, parts()}) {
  address = memory_.view().address;
}

// A complex product is four real ones.
void multiply(const Matrix& result, const Matrix& left, const Matrix& right, double alpha,
              double beta) {
  if (result.empty()) return;
  for (int left_part = 0; left_part < result.parts(); ++left_part) {
    for (int right_part = 0; right_part < result.parts(); ++right_part) {
      const int part = left_part ^ right_part;
      const int sign = sign_of(result, part) * sign_of(left, left_part) *
                       sign_of(right, right_part) * (left_part + right_part == 2 ? -1 : 1);
      Gemm product{part_of(result, part), part_of(left, left_part), part_of(right, right_part)};
      product.alpha = sign * alpha;
      if (const double kept = left_part == 0 ? beta : 1; kept != 0) {
        product.addend = product.result;
        product.beta = kept;
      }
      gemm(result.device(), product);
    }
  }
}

}  // namespace hekla::kernels::linalg
