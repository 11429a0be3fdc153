#include "kernels/linalg/ldl/ldl.h"

#include "kernels/elementwise/copy.h"
#include "kernels/linalg/core/kernel.h"
#include "kernels/linalg/core/rewrite.h"
#include "kernels/linalg/lu/lu.h"
#include "kernels/linalg/triangular/triangular.h"

namespace hekla::kernels::linalg {

void factor_ldl(const Matrix& matrix, const Matrix& pivots, const Matrix& info, bool is_hermitian) {
  fill(info.view(), 0);
  if (matrix.empty()) return;
  fill(pivots.view(), 0);
  const int64_t size = matrix.rows;
  const Scratch update(matrix, size, 4);
  // The host does not know which blocks have two rows, so it takes a step for every row.
  for (int64_t step = 0; step < size; ++step) {
    Kernel("kernels/linalg/ldl/ldl_step.glsl", matrix, size <= kLargeTile ? kSmallTile : kLargeTile)
        .writes(matrix)
        .writes(update)
        .writes(pivots)
        .writes(info)
        .push(step)
        .push(is_hermitian)
        .run(1, 8 + size / kLargeTile);
    const Matrix rest = update.from(step + 1, 0);
    subtract_product(matrix.from(step + 1, step + 1), rest.some_columns(0, 2),
                     rest.some_columns(2, 2).transposed());
  }
  rewrite(matrix.transposed(), matrix.transposed(), Form::Upper);
}

void solve_ldl(const Matrix& factors, const Matrix& pivots, const Matrix& sides,
               bool is_hermitian) {
  if (sides.empty()) return;
  const int64_t size = sides.rows;
  const Scratch lower(sides, size, size);
  const Scratch swaps(sides, size, 1, DType::Int32);
  const Scratch block_sizes(sides, size, 1, DType::Int32);
  rewrite(lower, factors, Form::UnitLower);
  Kernel("kernels/linalg/ldl/ldl_unpack.glsl", sides)
      .writes(lower)
      .writes(swaps)
      .writes(block_sizes)
      .reads(pivots)
      .run(element_groups(swaps), size);

  const Triangle triangle = Triangle::lower(lower, Diagonal::Unit);
  swap_rows(sides, swaps, Direction::Forward);
  solve(triangle, sides);
  Kernel("kernels/linalg/ldl/ldl_divide.glsl", sides)
      .writes(sides)
      .reads(factors)
      .reads(block_sizes)
      .push(is_hermitian)
      .run(element_groups(sides), 1);
  solve(is_hermitian ? triangle.adjoint() : triangle.transposed(), sides);
  swap_rows(sides, swaps, Direction::Backward);
}

}  // namespace hekla::kernels::linalg
