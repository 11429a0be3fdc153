#include "aten/ops/matmul/factors.h"

#include <ATen/Context.h>

#include "aten/core/checks.h"
#include "gpu/support/error.h"

namespace hekla::aten {

kernels::Precision allowed_precision() {
  const at::Float32Precision chosen =
      at::globalContext().float32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL);
  return chosen == at::Float32Precision::TF32 && !at::NoTF32Guard::should_disable_tf32()
             ? kernels::Precision::Reduced
             : kernels::Precision::Full;
}

void check_factors(const at::Tensor& left, const at::Tensor& right) {
  check_same_device(left, right);
  TORCH_CHECK(left.dim() == 2 && right.dim() == 2 && left.size(1) == right.size(0),
              gpu::current_operator(), ": matrices of the sizes ", left.sizes(), " and ",
              right.sizes(), " cannot be multiplied");
}

void check_rows(const at::Tensor& rows) {
  check_dtype("the input", rows, {at::kFloat, at::kHalf, at::kBFloat16});
}

at::Tensor dense_and_aligned(const at::Tensor& tensor, size_t bytes) {
  const bool is_aligned = reinterpret_cast<uintptr_t>(tensor.const_data_ptr()) % bytes == 0;
  return is_aligned ? tensor.contiguous() : tensor.clone(at::MemoryFormat::Contiguous);
}

at::DimVector grouped_sizes(const at::Tensor& left, const at::Tensor& right,
                            const std::optional<at::Tensor>& ends) {
  check_same_device(left, right);
  TORCH_CHECK(left.dim() == 2 || left.dim() == 3, "mat_a has to be 2 or 3d");
  TORCH_CHECK(right.dim() == 2 || right.dim() == 3, "mat_b has to be 2 or 3d");
  TORCH_CHECK(left.size(-1) == right.size(-2),
              "contraction dimension of mat_a and mat_b must match");
  TORCH_CHECK(
      ends.has_value() == (left.dim() == 2 || right.dim() == 2),
      "Have to provide offsets if there is a 2d matrix, or no offset if both matrices are 3d");
  if (ends) {
    check_same_device(left, *ends);
    TORCH_CHECK(ends->dim() == 1, "offs has to be 1D");
    TORCH_CHECK(ends->scalar_type() == at::kInt, "Offsets have to be int32");
  }
  const int64_t groups = ends ? ends->numel() : left.size(0);
  for (const at::Tensor* factor : {&left, &right}) {
    TORCH_CHECK(factor->dim() == 2 || factor->size(0) == groups,
                "matrix batch sizes have to match");
  }
  if (left.dim() != right.dim()) return {left.size(-2), right.size(-1)};
  return {groups, left.size(-2), right.size(-1)};
}

}  // namespace hekla::aten
