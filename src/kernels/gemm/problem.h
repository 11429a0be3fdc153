// A batch of M × K by K × N matrix products. Each of M, N, K and the batch may be folded from
// several dimensions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/core/scalar.h"
#include "kernels/core/view.h"
#include "kernels/gemm/axis.h"
#include "kernels/gemm/packed.h"

namespace hekla::kernels {

// A batch of matrices. Elements that the guard rejects read as zero.
struct Matrices {
  Matrices(const View& memory, const Axis& batch, const Axis& rows, const Axis& columns,
           const Guard& guard = {})
      : range(memory),
        dtype(memory.dtype),
        batch(batch),
        rows(rows),
        columns(columns),
        guard(guard) {}

  [[nodiscard]] Matrices transposed() const;
  // How many neighbours along a row, up to `most`, can be moved as one aligned vector.
  [[nodiscard]] int row_vector_width(int most) const;
  // The same along whichever side is denser.
  [[nodiscard]] int vector_width(int most) const;
  [[nodiscard]] bool is_row_major() const { return columns.pitch() <= rows.pitch(); }

  gpu::Range range;
  DType dtype;
  Axis batch;
  Axis rows;
  Axis columns;
  Guard guard;
};

// Divides M or K among the matrices of the batch, as the tokens of a model are among its experts.
// The factors and the result do not move along the batch where they have the divided axis.
struct Groups {
  enum class Along : uint8_t { M = 1, K = 2 };

  Along along;
  View ends;  // Contiguous Int32. Rows beyond the last end get zeros.
};

// result = alpha × scales × left × right + beta × addend. The factors have one dtype, and 16-bit
// ones are summed in float32. The addend may be the result itself; the factors may not overlap it.
struct Gemm {
  Matrices result;
  Matrices left;
  Matrices right;
  std::optional<Matrices> addend;
  Scalar alpha = 1;
  Scalar beta = 1;
  std::array<const View*, 2> scales{};  // Null, or (batch, row) and (batch, column).
  const Groups* groups = nullptr;
  // The right factor, if it is packed. `right` then gives only its sizes. K runs along the weights'
  // inputs, or else along their outputs.
  const PackedWeights* packed = nullptr;
  bool packed_along_outputs = false;
  bool has_byte_quads = false;  // The factors are Int32, and each element holds four int8 along K.

  [[nodiscard]] int64_t batch() const { return result.batch.size(); }
  [[nodiscard]] int64_t m() const { return result.rows.size(); }
  [[nodiscard]] int64_t n() const { return result.columns.size(); }
  [[nodiscard]] int64_t k() const { return left.columns.size(); }
  [[nodiscard]] bool groups_rows() const {
    return groups != nullptr && groups->along == Groups::Along::M;
  }
  [[nodiscard]] bool can_be_transposed() const { return packed == nullptr && !groups_rows(); }
  [[nodiscard]] Gemm transposed() const;
};

}  // namespace hekla::kernels
