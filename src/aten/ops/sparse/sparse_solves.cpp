#include "generated/sparse_solves.h"

#include <ATen/ops/triangular_solve.h>

#include "aten/core/write_out.h"

#include <limits>

namespace hekla::aten::ops {

// The matrix is made dense. As on the CPU, no copy of it is returned, and one without entries gives
// NaN.
std::tuple<at::Tensor&, at::Tensor&> compressed_triangular_solve_X(
    const at::Tensor& self, const at::Tensor& matrix, bool upper, bool transpose,
    bool unitriangular, at::Tensor& solution, at::Tensor& matrix_copy) {
  TORCH_CHECK(self.layout() == at::kStrided && solution.layout() == at::kStrided,
              "triangular_solve: only the matrix may be sparse");
  write_out(solution, std::get<0>(at::triangular_solve(self, matrix.to_dense(), upper, transpose,
                                                       unitriangular)));
  if (matrix._nnz() == 0) solution.fill_(std::numeric_limits<double>::quiet_NaN());
  return {solution, matrix_copy};
}

}  // namespace hekla::aten::ops
