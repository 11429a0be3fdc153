#include "generated/sparse.h"

#include <ATen/native/DispatchStub.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/_sparse_coo_tensor_unsafe.h>
#include <ATen/ops/_unique.h>
#include <ATen/ops/_validate_sparse_coo_tensor_args.h>
#include <ATen/ops/cat.h>

#include "aten/checks.h"

namespace at::native {

// PyTorch exports this stub, but does not ship its header.
using FlattenIndices = Tensor (*)(const Tensor& indices, IntArrayRef sizes);
DECLARE_DISPATCH(FlattenIndices, flatten_indices_stub)

}  // namespace at::native

namespace hekla::aten::ops {
namespace {

using at::Tensor;

// The place of each entry, were the sparse dimensions one.
Tensor flatten_indices(const Tensor& indices, at::IntArrayRef sizes) {
  Tensor places = indices.new_zeros({indices.size(1)});
  for (int64_t dim = 0; dim < indices.size(0); ++dim) places = indices[dim].add(places, sizes[dim]);
  return places;
}

[[maybe_unused]] const bool kIsRegistered =
    (at::native::flatten_indices_stub.set_privateuse1_dispatch_ptr(flatten_indices), true);

// By default PyTorch does not check indices at construction. Dense indexing would count a negative
// one from the end, and once flattened, one that is too large would name another element.
Tensor checked_indices(const Tensor& sparse) {
  at::_validate_sparse_coo_tensor_args(sparse._indices(), sparse._values(), sparse.sizes(),
                                       /*is_coalesced=*/false, /*check_pinning=*/false);
  return sparse._indices();
}

// Picks the entries of `sparse` from `dense.unsqueeze(0)`. That added dimension gives the result a
// row for each entry even where there is no sparse dimension.
c10::List<std::optional<Tensor>> entries_of(const Tensor& sparse) {
  const Tensor indices = checked_indices(sparse);
  c10::List<std::optional<Tensor>> entries;
  entries.push_back(indices.new_zeros({1}).expand({indices.size(1)}));
  for (const Tensor& index : indices.unbind()) entries.push_back(index);
  return entries;
}

Tensor sparse_like(const Tensor& model, const Tensor& indices, const Tensor& values,
                   bool is_coalesced) {
  return at::_sparse_coo_tensor_unsafe(indices, values, model.sizes(),
                                       values.options().layout(at::kSparse), is_coalesced);
}

Tensor joined(const Tensor& first, const Tensor& second, const Tensor& second_values) {
  TORCH_CHECK(first.sparse_dim() == second.sparse_dim(),
              "add: expected 'self' and 'other' to have same density, but 'self' has ",
              first.sparse_dim(), " sparse dimensions while 'other' has ", second.sparse_dim());
  const Tensor sum = sparse_like(first, at::cat({first._indices(), second._indices()}, 1),
                                 at::cat({first._values(), second_values}), false);
  // The second test bounds the growth of a sum that is accumulated again and again.
  const bool merges = (first.is_coalesced() && second.is_coalesced()) || sum._nnz() > sum.numel();
  return merges ? sum.coalesce() : sum;
}

}  // namespace

Tensor sparse_coalesce(const Tensor& self) {
  const Tensor indices = checked_indices(self);
  const Tensor values = self._values();
  if (self._nnz() < 2) return sparse_like(self, indices.clone(), values.clone(), true);
  const auto [places, ranks] =
      at::_unique(flatten_indices(indices, self.sizes()), /*sorted=*/true, /*return_inverse=*/true);
  at::DimVector sizes(values.sizes());
  sizes[0] = places.numel();
  const Tensor kept = indices.new_empty({indices.size(0), sizes[0]}).index_copy_(1, ranks, indices);
  const Tensor sums = values.new_zeros(sizes).index_put_({ranks}, values, /*accumulate=*/true);
  return sparse_like(self, kept, sums, true);
}

Tensor& sparse_add_out(const Tensor& self, const Tensor& other, const at::Scalar& alpha,
                       Tensor& out) {
  TORCH_CHECK(other.is_sparse(), "add(sparse, dense) is not supported. Use add(dense, sparse).");
  TORCH_CHECK(out.is_sparse() == self.is_sparse(), "add: 'out' must have the layout of 'self'.");
  check_same_device(self, other);
  check_same_device(self, out);
  check_sizes("other", other, self.sizes());
  const at::ScalarType type = c10::promoteTypes(self.scalar_type(), other.scalar_type());
  TORCH_CHECK(at::canCast(type, out.scalar_type()), "Can't convert result type ", type,
              " to output ", out.scalar_type(), " in add operation");
  Tensor values = other._values().to(type);
  if (!alpha.equal(1)) values = values.new_zeros({}).add(values, alpha);
  if (self.is_sparse()) {
    ops::_copy_from_and_resize(joined(self, other, values), out);
    return out;
  }

  const auto entries = entries_of(other);
  const Tensor sum = self.to(type, /*non_blocking=*/false, /*copy=*/!out.is_same(self));
  sum.unsqueeze(0).index_put_(entries, values, /*accumulate=*/true);
  at::native::resize_output(out, self.sizes());
  return out.copy_(sum);
}

Tensor sparse_sparse_mask(const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.is_sparse(), "sparse_mask: the mask must be a sparse COO tensor.");
  check_same_device(self, mask);
  check_sizes("mask", mask, self.sizes());
  const Tensor values = self.to_dense().unsqueeze(0).index(entries_of(mask));
  return sparse_like(mask, mask._indices().clone(), values, mask.is_coalesced());
}

}  // namespace hekla::aten::ops
