#include "kernels/linalg/lu.h"

#include <algorithm>

#include "kernels/linalg/kernel.h"
#include "kernels/linalg/panel.h"
#include "kernels/linalg/triangular.h"
#include "kernels/map/copy.h"

namespace hekla::kernels::linalg {
namespace {

struct Elimination {
  // Factorises the columns [first, last) from row `first` down. Swaps reach only those columns.
  void factor(int64_t first, int64_t last) const {
    const int64_t block = block_for(matrix, last - first);
    if (last - first <= block) {
      factor_panel(first, last);
      return;
    }
    for (int64_t start = first; start < std::min(last, matrix.rows); start += block) {
      const int64_t end = std::min(start + block, last);
      const int64_t done = std::min(end, matrix.rows);
      factor(start, end);
      const Matrix left = matrix.some_columns(first, start - first);
      const Matrix right = matrix.some_columns(end, last - end);
      if (pivoting == Pivoting::Rows) {
        swap_rows(left, pivots.some_rows(0, done), Direction::Forward, start);
        swap_rows(right, pivots.some_rows(0, done), Direction::Forward, start);
      }
      const int64_t width = done - start;
      const Matrix beside = right.some_rows(start, width);
      solve(Triangle::lower(matrix.block(start, start, width, width), Diagonal::Unit), beside);
      subtract_product(right.from(done, 0), matrix.block(done, start, matrix.rows - done, width),
                       beside);
    }
  }

  void factor_panel(int64_t first, int64_t last) const {
    const Panel panel(matrix.block(first, first, matrix.rows - first, last - first));
    panel.factor("kernels/linalg/lu_panel.glsl", [&](Kernel& kernel) {
      kernel.writes(pivots).writes(info).push(first).push(pivoting == Pivoting::Rows);
    });
  }

  Matrix matrix;
  Matrix pivots;
  Matrix info;
  Pivoting pivoting;
};

}  // namespace

void factor_lu(const Matrix& matrix, const Matrix& pivots, const Matrix& info, Pivoting pivoting) {
  fill(info.view(), 0);
  if (!matrix.empty()) Elimination{matrix, pivots, info, pivoting}.factor(0, matrix.columns);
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
    Kernel("kernels/linalg/swap_rows.glsl", model, tile)
        .define("BYTES", matrix.number_bytes())
        .writes(matrix)
        .reads(pivots.some_rows(start, std::min<int64_t>(tile, pivots.rows - start)))
        .push(start)
        .push(is_backward)
        .run(divide_up(matrix.columns, tile / 2), 4);
  }
}

}  // namespace hekla::kernels::linalg
