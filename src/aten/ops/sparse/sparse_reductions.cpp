#include "generated/sparse_reductions.h"

#include <ATen/OpMathType.h>
#include <ATen/ops/stack.h>

#include <vector>

#include "aten/core/checks.h"
#include "aten/core/results.h"
#include "aten/ops/index/lookups.h"
#include "aten/ops/sparse/sparse_entries.h"
#include "gpu/support/error.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using kernels::Axes;

// Puts together the entries that differ only along `axes`.
Groups group_along(const Tensor& coo, Axes axes) {
  const Tensor indices = coo._indices().clone();
  for (int dim = 0; dim < coo.sparse_dim(); ++dim) {
    if (axes.has(dim)) indices[dim].zero_();
  }
  return group_entries(indices, coo.sizes());
}

Tensor combine(const Groups& groups, const Tensor& values, const char* how) {
  const Tensor totals = zero_values(values, groups.indices.size(1));
  if (std::string_view(how) == "sum") return totals.index_add_(0, groups.owners, values);
  const Tensor index = index_along(groups.owners, 0, values.sizes());
  return totals.scatter_reduce_(0, index, values, how, /*include_self=*/false);
}

Tensor reduce_matrix(const Tensor& self, at::IntArrayRef dims, bool keepdim,
                     std::optional<at::ScalarType> dtype, const char* how) {
  TORCH_CHECK(keepdim, "reduction operations on CSR tensors with keepdim=False is unsupported");
  TORCH_CHECK(self.dim() == 2 && self.dense_dim() == 0, gpu::current_operator(),
              ": expected a sparse matrix, but got the size ", self.sizes());
  const Axes axes = axes_of(dims, self);
  const Tensor coo = coalesced(self);
  const Groups groups = group_along(coo, axes);
  const at::ScalarType type = dtype.value_or(
      c10::isIntegralType(self.scalar_type(), true) ? at::kLong : self.scalar_type());
  const Tensor totals = combine(groups, coo._values().to(type).to(at::toOpMathType(type)), how);
  return in_layout_of(
      self, make_coo(groups.indices, totals.to(type), reduced_shape(self, axes, true), true));
}

// The slices of a COO tensor along one dimension, of which only the entries count.
class Slices {
 public:
  Slices(const Tensor& sparse, int64_t dim) : coo_(coalesced(sparse)), dim_(wrap_dim(dim, sparse)) {
    TORCH_CHECK(sparse.is_sparse() && sparse.dim() > 0, gpu::current_operator(),
                ": expected a sparse COO tensor with at least one dimension");
    check_floating(sparse);
    if (dim_ < coo_.sparse_dim()) groups_ = group_along(coo_, Axes::only(dim_));
  }

  [[nodiscard]] Tensor values() const { return widened(coo_._values()); }
  [[nodiscard]] Tensor values_of(const Tensor& other) const {
    check_sizes("grad_output", other, coo_.sizes());
    return widened(values_at(other, coo_._indices()));
  }

  // Each entry gets its slice's "sum" or "amax".
  [[nodiscard]] Tensor total(const Tensor& values, const char* how) const {
    if (groups_) return combine(*groups_, values, how).index_select(0, groups_->owners);
    if (values.numel() == 0) return values;
    const int64_t dim = dim_ - coo_.sparse_dim() + 1;
    return std::string_view(how) == "sum" ? values.sum(dim, true) : values.amax(dim, true);
  }

  [[nodiscard]] Tensor shifted_values() const { return values().sub(total(values(), "amax")); }

  [[nodiscard]] Tensor with(const Tensor& values) const {
    return make_coo(coo_._indices().clone(), values.to(coo_.dtype()), coo_.sizes(), true);
  }

 private:
  static Tensor widened(const Tensor& values) {
    return values.to(at::toOpMathType(values.scalar_type()));
  }

  Tensor coo_;
  int dim_;
  std::optional<Groups> groups_;
};

}  // namespace

Tensor sparse_sparse_csr_sum_dim_dtype(const Tensor& self, at::IntArrayRef dims, bool keepdim,
                                       std::optional<at::ScalarType> dtype) {
  return reduce_matrix(self, dims, keepdim, dtype, "sum");
}

Tensor sparse_sparse_csr_prod_dim_dtype(const Tensor& self, at::IntArrayRef dims, bool keepdim,
                                        std::optional<at::ScalarType> dtype) {
  return reduce_matrix(self, dims, keepdim, dtype, "prod");
}

Tensor sparse_sparse_sum_backward(const Tensor& gradient, const Tensor& self,
                                  at::IntArrayRef dims) {
  const Tensor coo = coalesced(self);
  const Axes axes = axes_of(dims, self);
  check_sizes("grad", gradient, reduced_shape(self, axes, false));
  std::vector<Tensor> kept;
  for (int dim = 0; dim < coo.sparse_dim(); ++dim) {
    if (!axes.has(dim)) kept.push_back(coo._indices()[dim]);
  }
  const auto kept_dims = std::ssize(kept);
  Tensor values = kept.empty() ? gradient.to_dense().unsqueeze(0)
                               : values_at(gradient.to_sparse(kept_dims), at::stack(kept));
  for (auto dim = static_cast<int>(coo.sparse_dim()); dim < coo.dim(); ++dim) {
    if (axes.has(dim)) values = values.unsqueeze(dim - coo.sparse_dim() + 1);
  }
  return make_coo(coo._indices().clone(), values.expand_as(coo._values()).clone(), coo.sizes(),
                  true);
}

Tensor sparse_sparse_softmax(const Tensor& self, int64_t dim, bool half_to_float) {
  const Slices slices(half_to_float ? self.to(at::kFloat) : self, dim);
  const Tensor weights = slices.shifted_values().exp_();
  return slices.with(weights.div_(slices.total(weights, "sum")));
}

Tensor sparse_sparse_log_softmax(const Tensor& self, int64_t dim, bool half_to_float) {
  const Slices slices(half_to_float ? self.to(at::kFloat) : self, dim);
  const Tensor shifted = slices.shifted_values();
  return slices.with(shifted.sub_(slices.total(shifted.exp(), "sum").log_()));
}

Tensor sparse_sparse_softmax_backward_data(const Tensor& gradient, const Tensor& output,
                                           int64_t dim, const Tensor& /*self*/) {
  const Slices slices(output, dim);
  const Tensor weighted = slices.values_of(gradient).mul_(slices.values());
  return slices.with(weighted.addcmul(slices.values(), slices.total(weighted, "sum"), -1));
}

Tensor sparse_sparse_log_softmax_backward_data(const Tensor& gradient, const Tensor& output,
                                               int64_t dim, const Tensor& /*self*/) {
  const Slices slices(output, dim);
  const Tensor given = slices.values_of(gradient);
  return slices.with(given.addcmul(slices.values().exp(), slices.total(given, "sum"), -1));
}

}  // namespace hekla::aten::ops
