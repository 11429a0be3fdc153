#include "generated/searching.h"

#include <ATen/native/BucketizationUtils.h>

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "kernels/sort/search.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using OptionalSide = std::optional<std::string_view>;

void check_boundaries(const Tensor& boundaries) {
  TORCH_CHECK(boundaries.dim() == 1, "boundaries tensor must be 1 dimension, but got dim(",
              boundaries.dim(), ")");
}

}  // namespace

Tensor& searchsorted_Tensor_out(const Tensor& sorted, const Tensor& self, bool out_int32,
                                bool right, OptionalSide side, const std::optional<Tensor>& sorter,
                                Tensor& out) {
  at::native::searchsorted_pre_check(sorted, self, out, out_int32, right, side,
                                     sorter.value_or(Tensor()));
  prepare_out(out, self, self.sizes(), out.scalar_type());
  const at::ScalarType type = at::result_type(sorted, self);
  kernels::search_sorted(right || side == "right" ? kernels::Side::Right : kernels::Side::Left,
                         rows_of(out), rows_of(self.to(type)), view_of(sorted.to(type)),
                         optional_view_of(sorter));
  return out;
}

Tensor searchsorted_Tensor(const Tensor& sorted, const Tensor& self, bool out_int32, bool right,
                           OptionalSide side, const std::optional<Tensor>& sorter) {
  Tensor out = new_tensor(self, self.sizes(), out_int32 ? at::kInt : at::kLong);
  return searchsorted_Tensor_out(sorted, self, out_int32, right, side, sorter, out);
}

Tensor& searchsorted_Scalar_out(const Tensor& sorted, const at::Scalar& self, bool out_int32,
                                bool right, OptionalSide side, const std::optional<Tensor>& sorter,
                                Tensor& out) {
  const Tensor value = new_tensor(sorted, {}, at::result_type(sorted, self)).fill_(self);
  return searchsorted_Tensor_out(sorted, value, out_int32, right, side, sorter, out);
}

Tensor searchsorted_Scalar(const Tensor& sorted, const at::Scalar& self, bool out_int32, bool right,
                           OptionalSide side, const std::optional<Tensor>& sorter) {
  Tensor out = new_tensor(sorted, {}, out_int32 ? at::kInt : at::kLong);
  return searchsorted_Scalar_out(sorted, self, out_int32, right, side, sorter, out);
}

Tensor& bucketize_Tensor_out(const Tensor& self, const Tensor& boundaries, bool out_int32,
                             bool right, Tensor& out) {
  check_boundaries(boundaries);
  return searchsorted_Tensor_out(boundaries, self, out_int32, right, {}, {}, out);
}

Tensor bucketize_Tensor(const Tensor& self, const Tensor& boundaries, bool out_int32, bool right) {
  check_boundaries(boundaries);
  return searchsorted_Tensor(boundaries, self, out_int32, right, {}, {});
}

Tensor bucketize_Scalar(const at::Scalar& self, const Tensor& boundaries, bool out_int32,
                        bool right) {
  check_boundaries(boundaries);
  return searchsorted_Scalar(boundaries, self, out_int32, right, {}, {});
}

}  // namespace hekla::aten::ops
