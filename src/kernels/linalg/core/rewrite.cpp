#include "kernels/linalg/core/rewrite.h"

#include <limits>

#include "kernels/elementwise/elementwise.h"
#include "kernels/linalg/core/kernel.h"
#include "kernels/reduce/reductions.h"

namespace hekla::kernels::linalg {

void rewrite(const Matrix& output, const Matrix& input, Form form) {
  if (output.empty()) return;
  Kernel("kernels/linalg/core/rewrite.glsl", output)
      .writes(output)
      .reads(input)
      .push(static_cast<int>(form))
      .run(element_groups(output), 1);
}

void pick_columns(const Matrix& output, const Matrix& input, const Matrix& order,
                  const Matrix& signs) {
  Kernel("kernels/linalg/jacobi/pick_columns.glsl", output)
      .writes(output)
      .reads(input)
      .reads(order)
      .reads(signs)
      .run(element_groups(output), 1);
}

Scaling::Scaling(const Matrix& matrix, Of extent)
    : largest_(matrix, 1, extent == Of::Columns ? matrix.columns : 1, matrix.dtype) {
  const Axes axes = extent == Of::Columns ? Axes::all_but(0).without(2) : Axes::all_but(0);
  vector_norm(largest_.view(), matrix.view(), axes, std::numeric_limits<double>::infinity());
  rescale(matrix, -1, false);
}

void Scaling::restore_upper(const Matrix& matrix) const { rescale(matrix, 1, true); }

void Scaling::restore(const Matrix& matrix) const { rescale(matrix, 1, false); }

void Scaling::flag_non_finite(const Matrix& info, int code) const {
  Map({"kernels/linalg/core/flag.glsl", "flag_non_finite"}, largest_.dtype, info.view())
      .input(largest_.view())
      .input(info.view())
      .input(Scalar(code))
      .run();
}

void Scaling::rescale(const Matrix& matrix, int direction, bool only_upper) const {
  Kernel("kernels/linalg/core/rescale.glsl", matrix)
      .writes(matrix)
      .reads(largest_)
      .push(direction)
      .push(only_upper)
      .run(element_groups(matrix), 1);
}

}  // namespace hekla::kernels::linalg
