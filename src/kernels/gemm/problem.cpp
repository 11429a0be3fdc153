#include "kernels/gemm/problem.h"

#include <bit>
#include <utility>

namespace hekla::kernels {

Matrices Matrices::transposed() const {
  Matrices result = *this;
  std::swap(result.rows, result.columns);
  return result;
}

int Matrices::row_vector_width(int most) const {
  const Axis::Dimension inner = columns.innermost();
  if (inner.stride != 1 || inner.guard_step != 0) return 1;
  const uint64_t bits = range.origin / size_of(dtype) | rows.alignment_bits(false) |
                        columns.alignment_bits(true) | batch.alignment_bits(false) |
                        static_cast<uint64_t>(guard.offset | most);
  return 1 << std::countr_zero(bits);
}

int Matrices::vector_width(int most) const {
  return is_row_major() ? row_vector_width(most) : transposed().row_vector_width(most);
}

Gemm Gemm::transposed() const {
  Gemm flipped = *this;
  flipped.result = result.transposed();
  flipped.left = right.transposed();
  flipped.right = left.transposed();
  std::swap(flipped.scales[0], flipped.scales[1]);
  if (addend) flipped.addend = addend->transposed();
  return flipped;
}

}  // namespace hekla::kernels
