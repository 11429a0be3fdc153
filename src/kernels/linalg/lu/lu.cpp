#include "kernels/linalg/lu/lu.h"

#include <algorithm>

#include "kernels/elementwise/copy.h"
#include "kernels/linalg/core/kernel.h"
#include "kernels/linalg/core/panel.h"
#include "kernels/linalg/triangular/triangular.h"

namespace hekla::kernels::linalg {
namespace {

struct Elimination {
  struct Columns {
    int64_t first;
    int64_t last;
  };

  // Factorises `own` from its first row down. Swaps reach the columns `swapped`, which include it.
  void factor(Columns own, Columns swapped) const {
    const auto [first, last] = own;
    const Matrix panel = matrix.block(first, first, matrix.rows - first, last - first);
    const auto add_operands = [&](Kernel& kernel) {
      kernel.writes(pivots).writes(info).push(own.first).push(pivoting == Pivoting::Rows);
    };
    const HeldPanel held(panel);
    if (panel.columns > held.block()) {
      factor_in_blocks(own, held.block());
    } else if (held.fits()) {
      held.factor("kernels/linalg/lu/lu_held.glsl", add_operands);
      swap(own, swapped);
      return;
    } else {
      SplitPanel(panel).factor("kernels/linalg/lu/lu_panel.glsl", add_operands);
    }
    swap(own, {swapped.first, first});
    swap(own, {last, swapped.last});
  }

  void factor_in_blocks(Columns own, int64_t block) const {
    for (int64_t start = own.first; start < std::min(own.last, matrix.rows); start += block) {
      const int64_t end = std::min(start + block, own.last);
      const int64_t done = std::min(end, matrix.rows);
      factor({start, end}, own);
      const int64_t width = done - start;
      const Matrix right = matrix.some_columns(end, own.last - end);
      const Matrix beside = right.some_rows(start, width);
      solve(Triangle::lower(matrix.block(start, start, width, width), Diagonal::Unit), beside);
      subtract_product(right.from(done, 0), matrix.block(done, start, matrix.rows - done, width),
                       beside);
    }
  }

  void swap(Columns factorised, Columns target) const {
    if (pivoting != Pivoting::Rows) return;
    swap_rows(matrix.some_columns(target.first, target.last - target.first),
              pivots.some_rows(0, std::min(factorised.last, matrix.rows)), Direction::Forward,
              factorised.first);
  }

  Matrix matrix;
  Matrix pivots;
  Matrix info;
  Pivoting pivoting;
};

}  // namespace

void factor_lu(const Matrix& matrix, const Matrix& pivots, const Matrix& info, Pivoting pivoting) {
  fill(info.view(), 0);
  const Elimination::Columns all{0, matrix.columns};
  if (!matrix.empty()) Elimination{matrix, pivots, info, pivoting}.factor(all, all);
}

void solve_lu(const Matrix& factors, const Matrix& pivots, const Matrix& sides,
              bool is_transposed) {
  const Triangle lower = Triangle::lower(factors, Diagonal::Unit);
  const Triangle upper = Triangle::upper(factors);
  if (is_transposed) {
    solve(upper.transposed(), sides);
    solve(lower.transposed(), sides);
    swap_rows(sides, pivots, Direction::Backward);
  } else {
    swap_rows(sides, pivots, Direction::Forward);
    solve(lower, sides);
    solve(upper, sides);
  }
}

void swap_rows(const Matrix& matrix, const Matrix& pivots, Direction direction, int64_t first) {
  if (matrix.empty()) return;
  const int64_t swaps = pivots.rows - first;
  const int tile = tile_for(matrix, swaps);
  // The kernel only moves bits, so dtypes differ for it only in their size.
  Matrix model = matrix;
  model.dtype = DType::Float32;
  model.is_complex = false;
  const int64_t blocks = divide_up(swaps, tile);
  const bool is_backward = direction == Direction::Backward;
  for (int64_t block = 0; block < blocks; ++block) {
    const int64_t start = first + (is_backward ? blocks - 1 - block : block) * tile;
    Kernel("kernels/linalg/lu/swap_rows.glsl", model, tile)
        .define("BYTES", matrix.number_bytes())
        .writes(matrix)
        .reads(pivots.some_rows(start, std::min<int64_t>(tile, pivots.rows - start)))
        .push(start)
        .push(is_backward)
        .run(divide_up(matrix.columns, tile / 2), 4);
  }
}

}  // namespace hekla::kernels::linalg
