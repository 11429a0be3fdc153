#include "generated/sparse.h"

#include <ATen/ExpandUtils.h>
#include <ATen/native/DispatchStub.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/mul_native.h>
#include <ATen/ops/searchsorted.h>

#include "aten/core/checks.h"
#include "aten/ops/sparse/sparse_entries.h"

namespace at::native {

// PyTorch exports this stub, but does not ship its header.
using FlattenIndices = Tensor (*)(const Tensor& indices, IntArrayRef sizes);
DECLARE_DISPATCH(FlattenIndices, flatten_indices_stub)

}  // namespace at::native

namespace hekla::aten::ops {
namespace {

using at::Tensor;

[[maybe_unused]] const bool kIsRegistered =
    (at::native::flatten_indices_stub.set_privateuse1_dispatch_ptr(flatten_indices), true);

// Picks the entries of `sparse` from `dense.unsqueeze(0)`. That added dimension gives the result a
// row for each entry even where there is no sparse dimension.
c10::List<std::optional<Tensor>> entries_of(const Tensor& sparse) {
  const Tensor indices = sparse._indices();
  c10::List<std::optional<Tensor>> entries;
  entries.push_back(indices.new_zeros({1}).expand({indices.size(1)}));
  for (const Tensor& index : indices.unbind()) entries.push_back(index);
  return entries;
}

// Both are coalesced, so an entry's place in the sum follows from the entries before it in each.
Tensor merged(const Tensor& first, const Tensor& second, const Tensor& second_values) {
  const Tensor keys = flatten_indices(first._indices(), first.sizes());
  const Tensor other_keys = flatten_indices(second._indices(), second.sizes());
  const Tensor ranks = at::searchsorted(keys, other_keys);
  const Tensor is_new = keys.index_select(0, ranks.clamp_max(keys.numel() - 1)).ne(other_keys);
  const Tensor added = at::constant_pad_nd(is_new, {1, 0}).cumsum(0);
  const Tensor other_places = ranks.add_(added.slice(0, 0, -1));
  const Tensor places = added.index_select(0, at::searchsorted(other_keys, keys))
                            .add_(at::arange(keys.numel(), keys.options()));
  const int64_t count = keys.numel() + added[-1].item<int64_t>();
  const Tensor indices = keys.new_empty({first.sparse_dim(), count});
  indices.index_copy_(1, places, first._indices()).index_copy_(1, other_places, second._indices());
  const Tensor values = zero_values(second_values, count);
  values.index_copy_(0, other_places, second_values)
      .index_add_(0, places, first._values().to(values.dtype()));
  return make_coo(indices, values, first.sizes(), true);
}

Tensor joined(const Tensor& first, const Tensor& second, const Tensor& second_values) {
  if (second._nnz() == 0) return first.to(second_values.dtype(), false, /*copy=*/true);
  if (first._nnz() == 0) {
    return make_coo(second._indices().clone(), second_values.clone(), second.sizes(),
                    second.is_coalesced());
  }
  TORCH_CHECK(first.sparse_dim() == second.sparse_dim(),
              "add: expected 'self' and 'other' to have same density, but 'self' has ",
              first.sparse_dim(), " sparse dimensions while 'other' has ", second.sparse_dim());
  if (first.is_coalesced() && second.is_coalesced()) return merged(first, second, second_values);
  const Tensor sum = make_coo(at::cat({first._indices(), second._indices()}, 1),
                              at::cat({first._values(), second_values}), first.sizes(), false);
  // This bounds the growth of a sum that is accumulated again and again.
  return sum._nnz() > sum.numel() ? sum.coalesce() : sum;
}

Tensor intersection_product(const Tensor& left, const Tensor& right) {
  const int64_t sparse_dims = left.sparse_dim();
  TORCH_CHECK(left.dim() == right.dim() && sparse_dims == right.sparse_dim() &&
                  left.sizes().slice(0, sparse_dims) == right.sizes().slice(0, sparse_dims),
              "mul: expects sparse inputs with equal dimensionality, number of sparse dimensions, "
              "and shape of sparse dimensions, but got ",
              left.sizes(), " and ", right.sizes());
  const Matches matches = find_matches(flatten_indices(left._indices(), left.sizes()),
                                       flatten_indices(right._indices(), right.sizes()));
  return make_coo(left._indices().index_select(1, matches.queries),
                  left._values()
                      .index_select(0, matches.queries)
                      .mul(right._values().index_select(0, matches.keys)),
                  at::infer_size_dimvector(left.sizes(), right.sizes()), true);
}

}  // namespace

Tensor sparse_coalesce(const Tensor& self) {
  const Tensor indices = self._indices();
  const Tensor values = self._values();
  if (self._nnz() < 2) return make_coo(indices.clone(), values.clone(), self.sizes(), true);
  const Groups groups = group_entries(indices, self.sizes());
  const Tensor sums = zero_values(values, groups.indices.size(1))
                          .index_put_({groups.owners}, values, /*accumulate=*/true);
  return make_coo(groups.indices, sums, self.sizes(), true);
}

Tensor& sparse_add_out(const Tensor& self, const Tensor& other, const at::Scalar& alpha,
                       Tensor& out) {
  TORCH_CHECK(other.is_sparse(), "add(sparse, dense) is not supported. Use add(dense, sparse).");
  TORCH_CHECK(out.is_sparse() == self.is_sparse(), "add: 'out' must have the layout of 'self'.");
  check_same_device(self, other);
  check_same_device(self, out);
  TORCH_CHECK(self.sizes() == other.sizes(),
              "add: expected 'self' and 'other' to have same size, but got ", self.sizes(), " and ",
              other.sizes());
  const at::ScalarType type = c10::promoteTypes(self.scalar_type(), other.scalar_type());
  TORCH_CHECK(at::canCast(type, out.scalar_type()), "Can't convert result type ", type,
              " to output ", out.scalar_type(), " in add operation");
  Tensor values = other._values().to(type);
  if (!alpha.equal(1)) values = values.new_zeros({}).add(values, alpha);
  if (self.is_sparse()) return write_entries(out, joined(self, other, values));

  const auto entries = entries_of(other);
  const Tensor sum = self.to(type, /*non_blocking=*/false, /*copy=*/!out.is_same(self));
  sum.unsqueeze(0).index_put_(entries, values, /*accumulate=*/true);
  at::native::resize_output(out, self.sizes());
  return out.copy_(sum);
}

Tensor& sparse_mul_out(const Tensor& self, const Tensor& other, Tensor& out) {
  // PyTorch's function reads the entries on the host only where both factors have indices.
  if (!self.is_sparse() || !other.is_sparse() || self.dim() == 0 || other.dim() == 0) {
    return at::native::mul_out_sparse_cpu(self, other, out);
  }
  check_same_device(self, other);
  return write_entries(out, intersection_product(coalesced(self), coalesced(other)));
}

Tensor sparse_sparse_mask(const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.is_sparse(), "sparse_mask: the mask must be a sparse COO tensor.");
  check_same_device(self, mask);
  check_sizes("mask", mask, self.sizes());
  const bool is_searched = self.is_sparse() && self.sparse_dim() == mask.sparse_dim();
  const Tensor values = is_searched ? values_at(self, mask._indices())
                                    : self.to_dense().unsqueeze(0).index(entries_of(mask));
  return make_coo(mask._indices().clone(), values, mask.sizes(), mask.is_coalesced());
}

Tensor sparse_sparse_mask_projection(const Tensor& self, const Tensor& mask,
                                     bool /*accumulates_matches*/) {
  return sparse_sparse_mask(self, mask);
}

Tensor sparse_index_select(const Tensor& self, int64_t dim, const Tensor& index) {
  TORCH_CHECK_INDEX(self.dim() > 0, "index_select() cannot be applied to a 0-dim tensor.");
  TORCH_CHECK_INDEX(index.dim() == 1 && index.scalar_type() == at::kLong && !index.is_sparse(),
                    "index_select() argument index must be 1-D strided (non-sparse) long-tensor.");
  dim = c10::maybe_wrap_dim(dim, self.dim());
  at::DimVector sizes(self.sizes());
  sizes[dim] = index.numel();
  const Tensor indices = self._indices();
  if (dim >= self.sparse_dim()) {
    const Tensor values = self._values().index_select(dim - self.sparse_dim() + 1, index);
    return make_coo(indices.clone(), values, sizes, self.is_coalesced());
  }
  if (index.numel() > 0) {
    const int64_t size = self.size(dim);
    TORCH_CHECK_INDEX(index.min().item<int64_t>() >= -size && index.max().item<int64_t>() < size,
                      "index_select(): index is out of range for tensor of size ", self.sizes(),
                      " at dimension ", dim);
  }
  const auto [keys, order] = indices[dim].sort(/*stable=*/true, 0, /*descending=*/false);
  const Matches matches = find_matches(index.add(index.lt(0), self.size(dim)), keys);
  const Tensor chosen = order.index_select(0, matches.keys);
  const Tensor new_indices = indices.index_select(1, chosen);
  new_indices[dim].copy_(matches.queries);
  return make_coo(new_indices, self._values().index_select(0, chosen), sizes, false);
}

}  // namespace hekla::aten::ops
