#include "generated/embedding.h"

#include <ATen/OpMathType.h>
#include <ATen/ops/_embedding_bag_backward_native.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/index.h>
#include <ATen/ops/linalg_vector_norm.h>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/ops/index/lookups.h"
#include "aten/ops/index/row_products.h"
#include "kernels/gather/embedding_bag.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using kernels::Action;
using kernels::BagMode;
using Bags = std::tuple<Tensor, Tensor, Tensor, Tensor>;

void check_indices(const Tensor& indices) {
  TORCH_CHECK(indices.scalar_type() == at::kLong || indices.scalar_type() == at::kInt,
              gpu::current_operator(), ": indices must be Long or Int, but got ",
              indices.scalar_type());
}

BagMode bag_mode(int64_t mode) {
  TORCH_CHECK(mode >= 0 && mode <= 2, gpu::current_operator(),
              ": mode must be 0 (sum), 1 (mean) or 2 (max), but got ", mode);
  return static_cast<BagMode>(mode);
}

bool is_given(const std::optional<Tensor>& tensor) { return tensor && tensor->defined(); }

// Tokens beyond the last bag's end are owned by one more bag, which has no gradient.
Tensor with_spare_bag(const Tensor& by_bag, int64_t value = 0) {
  at::DimVector padding(2 * by_bag.dim(), 0);
  padding.back() = 1;
  return at::constant_pad_nd(by_bag, padding, value);
}

Tensor widened(const Tensor& tensor) { return tensor.to(at::toOpMathType(tensor.scalar_type())); }

}  // namespace

Tensor embedding_dense_backward(const Tensor& grad_output, const Tensor& indices, int64_t rows,
                                int64_t padding_row, bool scale_by_frequency) {
  check_indices(indices);
  const Tensor index = indices.flatten();
  const Tensor updates = grad_output.reshape({index.numel(), grad_output.size(-1)});
  Tensor table = updates.new_zeros({rows, updates.size(1)});
  // A few tokens take most of the updates, and atomics on their rows would queue.
  scatter_along(table, 0, index_along(index, 0, updates.sizes()), updates, Action::Sum,
                kernels::Sequence::Fixed);
  if (scale_by_frequency) table.div_(occurrences(index, rows).clamp_min_(1).unsqueeze(1));
  if (padding_row >= 0 && padding_row < rows) table[padding_row].zero_();
  return table;
}

Tensor& embedding_renorm_(Tensor& self, const Tensor& indices, double max_norm, double norm_type) {
  constexpr double kEpsilon = 1e-7;
  TORCH_CHECK(self.dim() == 2, "embedding_renorm_: expected a matrix, but got ", self.sizes());
  check_indices(indices);
  const c10::List<std::optional<Tensor>> chosen{indices.flatten()};
  const Tensor rows = at::index(self, chosen);
  const Tensor norms = at::linalg_vector_norm(rows, norm_type, 1, /*keepdim=*/true);
  const Tensor factors = norms.add(kEpsilon).reciprocal_().mul_(max_norm);
  return self.index_put_(chosen, rows.mul_(factors.where(norms.gt(max_norm), 1)));
}

Bags _embedding_bag(const Tensor& table, const Tensor& indices, const Tensor& offsets,
                    bool /*scale_by_frequency*/, int64_t mode, bool /*sparse*/,
                    const std::optional<Tensor>& weights, bool includes_end, int64_t padding_row) {
  check_floating(table);
  check_indices(indices);
  check_indices(offsets);
  TORCH_CHECK(table.dim() == 2 && offsets.dim() == 1 && offsets.numel() >= (includes_end ? 1 : 0),
              "embedding_bag: expected a matrix of weights and a vector of offsets, but got ",
              table.sizes(), " and ", offsets.sizes());
  const at::ScalarType type = c10::promoteTypes(indices.scalar_type(), offsets.scalar_type());
  const Tensor tokens = indices.flatten().to(type);
  const Tensor starts = offsets.to(type).contiguous();
  const Tensor dense_tokens = tokens.contiguous();
  Tensor factors;
  if (is_given(weights)) {
    TORCH_CHECK(bag_mode(mode) == BagMode::Sum && weights->dtype() == table.dtype(),
                "embedding_bag: per_sample_weights need mode='sum' and the dtype ", table.dtype());
    check_sizes("per_sample_weights", *weights, indices.sizes());
    factors = weights->contiguous();
  }
  const int64_t bags = starts.numel() - (includes_end ? 1 : 0);
  const Tensor pooled = table.new_empty({bags, table.size(1)});
  const Tensor owners = tokens.new_full(tokens.sizes(), bags);
  const Tensor sizes = tokens.new_zeros({bags});
  const Tensor winners = bag_mode(mode) == BagMode::Maximum ? tokens.new_empty(pooled.sizes())
                                                            : tokens.new_zeros({bags});
  kernels::pool_bags({view_of(pooled), view_of(owners), view_of(sizes), view_of(winners)},
                     bag_mode(mode), view_of(table), view_of(dense_tokens), view_of(starts),
                     optional_view_of(factors), padding_row);
  return {pooled, owners, sizes, winners};
}

Bags _embedding_bag_forward_only(const Tensor& table, const Tensor& indices, const Tensor& offsets,
                                 bool scale_by_frequency, int64_t mode, bool sparse,
                                 const std::optional<Tensor>& weights, bool includes_end,
                                 int64_t padding_row) {
  return ops::_embedding_bag(table, indices, offsets, scale_by_frequency, mode, sparse, weights,
                             includes_end, padding_row);
}

Tensor _embedding_bag_backward(const Tensor& grad, const Tensor& indices, const Tensor& offsets,
                               const Tensor& owners, const Tensor& sizes, const Tensor& winners,
                               int64_t rows, bool scale_by_frequency, int64_t mode, bool sparse,
                               const std::optional<Tensor>& weights, int64_t padding_row) {
  const bool uses_owners = bag_mode(mode) != BagMode::Maximum;
  return at::native::_embedding_bag_backward_symint(
      uses_owners ? with_spare_bag(grad) : grad, indices, offsets, owners,
      uses_owners ? with_spare_bag(sizes, 1) : sizes, winners, rows, scale_by_frequency, mode,
      sparse, weights, padding_row);
}

Tensor _embedding_bag_dense_backward(const Tensor& grad, const Tensor& indices,
                                     const Tensor& owners, const Tensor& sizes,
                                     const Tensor& winners, int64_t rows, bool scale_by_frequency,
                                     int64_t mode, const std::optional<Tensor>& weights,
                                     int64_t padding_row) {
  check_indices(winners);
  if (bag_mode(mode) == BagMode::Maximum) {
    check_sizes("maximum_indices", winners, grad.sizes());
    Tensor table = grad.new_zeros({rows, grad.size(1)});
    scatter_along(table, 0, winners, grad.masked_fill(sizes.eq(0).unsqueeze(1), 0), Action::Sum);
    return table;
  }
  const bool is_mean = bag_mode(mode) == BagMode::Mean;
  // Weighted 16-bit updates would be rounded before they are summed.
  const Tensor shares = is_given(weights) ? widened(grad) : grad;
  Tensor updates =
      (is_mean ? shares.div(sizes.clamp_min(1).unsqueeze(1)) : shares).index_select(0, owners);
  if (is_given(weights)) updates.mul_(weights->unsqueeze(1));
  return ops::embedding_dense_backward(updates, indices, rows, padding_row, scale_by_frequency)
      .to(grad.scalar_type());
}

Tensor _embedding_bag_per_sample_weights_backward(const Tensor& grad, const Tensor& table,
                                                  const Tensor& indices, const Tensor& /*offsets*/,
                                                  const Tensor& owners, int64_t /*mode*/,
                                                  int64_t padding_row) {
  check_indices(indices);
  return row_products(with_spare_bag(grad), owners.to(indices.dtype()), table, indices)
      .masked_fill_(indices.eq(padding_row), 0);
}

}  // namespace hekla::aten::ops
