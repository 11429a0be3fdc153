// The operand of dense linear algebra: a batch of real or complex matrices.
#pragma once

#include <cstdint>

#include "kernels/core/view.h"

namespace hekla::kernels::linalg {

// Strides count whole numbers, and a complex number is two of `dtype`. A batch of vectors is a
// batch of single columns. The members that return a Matrix only do arithmetic.
struct Matrix {
  gpu::Address address = 0;
  DType dtype = DType::Float32;
  bool is_complex = false;
  bool is_conjugate = false;  // Memory holds the conjugates of the values.
  int64_t count = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t batch_stride = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  [[nodiscard]] bool empty() const { return count == 0 || rows == 0 || columns == 0; }
  [[nodiscard]] int64_t parts() const { return is_complex ? 2 : 1; }
  [[nodiscard]] int64_t number_bytes() const { return parts() * size_of(dtype); }
  [[nodiscard]] gpu::Device& device() const { return view().device(); }
  // The memory as (count, rows, columns, parts).
  [[nodiscard]] View view() const;

  [[nodiscard]] Matrix block(int64_t row, int64_t column, int64_t height, int64_t width) const;
  // All that lies below and to the right of an element, with it.
  [[nodiscard]] Matrix from(int64_t row, int64_t column) const {
    return block(row, column, rows - row, columns - column);
  }
  [[nodiscard]] Matrix some_rows(int64_t first, int64_t height) const {
    return block(first, 0, height, columns);
  }
  [[nodiscard]] Matrix some_columns(int64_t first, int64_t width) const {
    return block(0, first, rows, width);
  }
  [[nodiscard]] Matrix diagonal() const;
  [[nodiscard]] Matrix upside_down() const;
  [[nodiscard]] Matrix transposed() const;
  [[nodiscard]] Matrix conjugate() const;
  [[nodiscard]] Matrix adjoint() const { return transposed().conjugate(); }
};

// Uninitialised matrices with dense columns, as many as `model` has, for the launches that are
// recorded while they live.
class Scratch : public Matrix {
 public:
  // Of the model's numbers.
  Scratch(const Matrix& model, int64_t height, int64_t width);
  // Of a real or integer dtype.
  Scratch(const Matrix& model, int64_t height, int64_t width, DType element);

 private:
  Scratch(const Matrix& model, int64_t height, int64_t width, DType element, bool has_pairs);

  Temporary memory_;
};

// result = alpha × left × right + beta × result, in full precision. The factors may interleave
// with the result, but share no element with it.
void multiply(const Matrix& result, const Matrix& left, const Matrix& right, double alpha = 1,
              double beta = 0);

inline void subtract_product(const Matrix& result, const Matrix& left, const Matrix& right) {
  multiply(result, left, right, -1, 1);
}

}  // namespace hekla::kernels::linalg
