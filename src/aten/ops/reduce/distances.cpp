#include "generated/distances.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/triu_indices.h>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "gpu/support/error.h"
#include "kernels/distance/distance.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;

// The sizes of the distances.
at::DimVector check_rows(const Tensor& left, const Tensor& right, double order) {
  const char* name = gpu::current_operator();
  TORCH_CHECK(left.dim() >= 2 && right.dim() >= 2 && left.size(-1) == right.size(-1), name,
              ": expected matrices with the same number of columns, but got ", left.sizes(),
              " and ", right.sizes());
  TORCH_CHECK(left.is_floating_point() && left.dtype() == right.dtype(), name,
              " only supports floating-point matrices of one dtype, but got ", left.scalar_type(),
              " and ", right.scalar_type());
  TORCH_CHECK(order >= 0, name, " only supports non-negative p values");
  at::DimVector sizes = at::infer_size_dimvector(left.sizes().slice(0, left.dim() - 2),
                                                 right.sizes().slice(0, right.dim() - 2));
  sizes.append({left.size(-2), right.size(-2)});
  return sizes;
}

// The places above the diagonal of a matrix of distances, which are those that pdist lists.
c10::List<std::optional<Tensor>> pairs_among(const Tensor& rows) {
  TORCH_CHECK(rows.dim() == 2, "pdist only supports 2D tensors, got: ", rows.dim(), "D");
  const Tensor pairs =
      at::triu_indices(rows.size(0), rows.size(0), 1, rows.options().dtype(at::kInt));
  return {pairs[0], pairs[1]};
}

}  // namespace

Tensor _cdist_forward(const Tensor& left, const Tensor& right, double order,
                      std::optional<int64_t> mode) {
  // PyTorch has already taken the cases in which the mode asks for a matrix product.
  TORCH_CHECK(mode.value_or(0) >= 0 && mode.value_or(0) <= 2,
              "possible modes: 0, 1, 2, but was: ", mode.value_or(0));
  const Tensor distances = new_tensor(left, check_rows(left, right, order));
  kernels::distances_between(view_of(distances), view_of(left), view_of(right), order);
  return distances;
}

Tensor _cdist_backward(const Tensor& gradient, const Tensor& left, const Tensor& right,
                       double order, const Tensor& distances) {
  at::DimVector sizes = check_rows(left, right, order);
  check_sizes("cdist", distances, sizes);
  check_sizes("grad", gradient, sizes);
  sizes.back() = left.size(-1);
  const Tensor result = new_tensor(left, sizes);
  kernels::distances_backward(view_of(result), view_of(gradient), view_of(distances), view_of(left),
                              view_of(right), order);
  return result;
}

Tensor _pdist_forward(const Tensor& self, double order) {
  const auto pairs = pairs_among(self);
  return ops::_cdist_forward(self, self, order, {}).index(pairs);
}

Tensor _pdist_backward(const Tensor& gradient, const Tensor& self, double order,
                       const Tensor& distances) {
  const auto pairs = pairs_among(self);
  const auto symmetric = [&](const Tensor& values) {
    Tensor matrix = values.new_zeros({self.size(0), self.size(0)});
    matrix.t().index_put_(pairs, values);
    return matrix.index_put_(pairs, values);
  };
  return ops::_cdist_backward(symmetric(gradient), self, self, order, symmetric(distances));
}

}  // namespace hekla::aten::ops
