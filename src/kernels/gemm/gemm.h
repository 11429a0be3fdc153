// The engine behind matmul and convolution: a batch of matrix products whose rows, columns and
// depth may each be folded from several dimensions.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/core/scalar.h"
#include "kernels/core/view.h"
#include "kernels/gemm/axis.h"
#include "kernels/gemm/precision.h"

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
  // How many neighbours along a row, up to `most`, can be moved as one aligned packet.
  [[nodiscard]] int row_lanes(int most) const;
  // The same along whichever side is denser.
  [[nodiscard]] int lanes(int most) const;
  [[nodiscard]] bool is_row_major() const { return columns.pitch() <= rows.pitch(); }

  gpu::Range range;
  DType dtype;
  Axis batch;
  Axis rows;
  Axis columns;
  Guard guard;
};

// result = alpha × left × right + beta × addend. The factors have one dtype, and 16-bit ones are
// summed in float32. The addend may be the result itself; the factors may not overlap it.
struct Contraction {
  Matrices result;
  Matrices left;
  Matrices right;
  std::optional<Matrices> addend;
  Scalar alpha = 1;
  Scalar beta = 1;

  [[nodiscard]] int64_t batch() const { return result.batch.size(); }
  [[nodiscard]] int64_t rows() const { return result.rows.size(); }
  [[nodiscard]] int64_t columns() const { return result.columns.size(); }
  [[nodiscard]] int64_t depth() const { return left.columns.size(); }
  [[nodiscard]] Contraction transposed() const;
};

// The sum is split the same way for the same shapes, so results repeat bit for bit.
void contract(gpu::Device& device, const Contraction& contraction,
              Precision precision = Precision::Full);

// Whether such a product runs on cooperative matrices, which starve unless factors come in packets.
bool uses_matrix_units(const gpu::Device& device, DType dtype, Precision precision, int64_t rows,
                       int64_t columns);

}  // namespace hekla::kernels
