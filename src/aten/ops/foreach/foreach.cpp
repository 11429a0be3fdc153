#include "generated/foreach.h"

#include <ATen/ops/_foreach_norm_native.h>

#include <algorithm>
#include <cmath>

#include "aten/core/operands.h"
#include "aten/device/allocator.h"
#include "aten/ops/foreach/tensor_lists.h"
#include "kernels/foreach/foreach.h"

namespace hekla::aten::ops {

std::vector<at::Tensor> _foreach_norm_Scalar(at::TensorList self, const at::Scalar& ord,
                                             std::optional<at::ScalarType> dtype) {
  const double order = ord.isComplex() ? 0 : ord.toDouble();
  // An empty tensor has no largest magnitude, which PyTorch's own function reports.
  const auto is_empty = [](const at::Tensor& tensor) { return tensor.numel() == 0; };
  const bool has_kernel = order == 1 || order == 2 ||
                          (std::isinf(order) && order > 0 && std::ranges::none_of(self, is_empty));
  if (!has_kernel || !fits_table(self) || (dtype && dtype != self[0].scalar_type())) {
    return at::native::foreach_tensor_norm_slow(self, ord, dtype);
  }
  std::vector<at::Tensor> norms;
  std::vector<kernels::NormRow> rows;
  for (const at::Tensor& tensor : self) {
    norms.emplace_back(allocate_tensor({}, {}, tensor.scalar_type(), tensor.device()));
    rows.push_back({checked_address(tensor), tensor.numel(), checked_address(norms.back())});
  }
  kernels::norm_rows(gpu_of(self[0]), dtype_of(self[0].scalar_type()), rows, order);
  return norms;
}

}  // namespace hekla::aten::ops
