#include "generated/grouped_matmul.h"

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/ops/matmul/factors.h"
#include "kernels/gemm/matmul.h"

namespace hekla::aten::ops {

at::Tensor _grouped_mm(const at::Tensor& left, const at::Tensor& right,
                       const std::optional<at::Tensor>& ends, const std::optional<at::Tensor>& bias,
                       std::optional<at::ScalarType> dtype) {
  check_rows(left);
  check_dtype("mat_b", right, {left.scalar_type()});
  TORCH_CHECK(!bias, "Bias not supported yet");
  TORCH_CHECK(!dtype || dtype == left.scalar_type(),
              "Grouped gemm output dtype must match `mat_a` dtype");
  const at::Tensor result = new_tensor(left, grouped_sizes(left, right, ends));
  if (ends) {
    kernels::grouped_matmul(allowed_precision(), view_of(result), view_of(left), view_of(right),
                            view_of(ends->contiguous()));
  } else {
    kernels::matmul(allowed_precision(), view_of(result), view_of(left), view_of(right));
  }
  return result;
}

}  // namespace hekla::aten::ops
