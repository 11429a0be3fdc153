#include "kernels/linalg/cholesky/cholesky.h"

#include <algorithm>

#include "kernels/elementwise/copy.h"
#include "kernels/linalg/core/kernel.h"
#include "kernels/linalg/core/rewrite.h"
#include "kernels/linalg/triangular/triangular.h"

namespace hekla::kernels::linalg {
namespace {

// `matrix` lies `offset` places down the diagonal of the whole.
void factor_blocks(const Matrix& matrix, const Matrix& info, int64_t offset) {
  const int64_t size = matrix.rows;
  const int64_t block = block_for(matrix, size);
  if (size <= block) {
    Kernel("kernels/linalg/cholesky/cholesky.glsl", matrix, tile_for(matrix, size))
        .writes(matrix)
        .writes(info)
        .push(offset)
        .run(1, size);
    return;
  }
  for (int64_t start = 0; start < size; start += block) {
    const int64_t width = std::min(block, size - start);
    const int64_t end = start + width;
    const Matrix corner = matrix.block(start, start, width, width);
    const Matrix below = matrix.block(end, start, size - end, width);
    factor_blocks(corner, info, offset + start);
    solve(Triangle::lower(corner), below.adjoint());
    subtract_product(matrix.from(end, end), below, below.adjoint());
  }
}

}  // namespace

void factor_cholesky(const Matrix& matrix, const Matrix& info) {
  fill(info.view(), 0);
  if (!matrix.empty()) factor_blocks(matrix, info, 0);
}

void solve_cholesky(const Matrix& factor, const Matrix& sides) {
  solve(Triangle::lower(factor), sides);
  solve(Triangle::lower(factor).adjoint(), sides);
}

void invert_cholesky(const Matrix& factor) {
  if (factor.empty()) return;
  const Scratch inverse(factor, factor.rows, factor.rows);
  rewrite(inverse, inverse, Form::Identity);
  solve_cholesky(factor, inverse);
  rewrite(factor, inverse, Form::Hermitian);
}

}  // namespace hekla::kernels::linalg
