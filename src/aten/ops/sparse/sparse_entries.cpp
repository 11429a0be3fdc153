#include "aten/ops/sparse/sparse_entries.h"

#include <ATen/SparseCsrTensorUtils.h>
#include <ATen/ops/_sparse_compressed_tensor_unsafe.h>
#include <ATen/ops/_sparse_coo_tensor_unsafe.h>
#include <ATen/ops/_unique.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/repeat_interleave.h>
#include <ATen/ops/searchsorted.h>
#include <c10/util/accumulate.h>

#include <limits>

#include "aten/core/checks.h"
#include "aten/core/write_out.h"
#include "gpu/support/error.h"

namespace hekla::aten {

using at::Tensor;

Tensor flatten_indices(const Tensor& indices, at::IntArrayRef sizes) {
  if (indices.size(0) < 2) return indices.sum(0);
  Tensor places = indices[0];
  for (int64_t dim = 1; dim < indices.size(0); ++dim) places = indices[dim].add(places, sizes[dim]);
  return places;
}

Tensor coalesced(const Tensor& sparse) {
  return (sparse.is_sparse() ? sparse : sparse.to_sparse()).coalesce();
}

Tensor make_coo(const Tensor& indices, const Tensor& values, at::IntArrayRef sizes,
                bool is_coalesced) {
  return at::_sparse_coo_tensor_unsafe(indices, values, sizes, values.options().layout(at::kSparse),
                                       is_coalesced);
}

Tensor in_layout_of(const Tensor& model, const Tensor& coo) {
  if (model.is_sparse()) return coo;
  const bool has_blocks = model.layout() == at::kSparseBsr || model.layout() == at::kSparseBsc;
  Tensor result = has_blocks ? coo.to_sparse(model.layout(),
                                             at::IntArrayRef(at::sparse_csr::getBlockSize(model)))
                             : coo.to_sparse(model.layout());
  const at::ScalarType type = at::sparse_csr::getIndexDtype(model);
  if (type == at::kLong || result._nnz() > std::numeric_limits<int32_t>::max()) return result;
  const auto [compressed, plain] = at::sparse_csr::getCompressedPlainIndices(result);
  return at::_sparse_compressed_tensor_unsafe(compressed.to(type), plain.to(type), result.values(),
                                              result.sizes(), result.options());
}

Tensor& write_entries(Tensor& out, const Tensor& result) {
  TORCH_CHECK(out.layout() == result.layout(), gpu::current_operator(),
              ": expected 'out' to have the layout ", result.layout(), ", but got ", out.layout());
  TORCH_CHECK(at::canCast(result.scalar_type(), out.scalar_type()), "Can't convert result type ",
              result.scalar_type(), " to output ", out.scalar_type());
  if (out.layout() == at::kStrided) return write_out(out, result.to(out.dtype()));
  check_same_device(out, result);
  if (out.is_sparse()) {
    out.sparse_resize_and_clear_(result.sizes(), result.sparse_dim(), result.dense_dim());
    return out.copy_(result);
  }
  const auto [compressed, plain] = at::sparse_csr::getCompressedPlainIndices(result);
  at::sparse_csr::get_sparse_csr_impl(out)->set_member_tensors(
      compressed, plain, result.values().to(out.dtype()), result.sizes());
  return out;
}

Matches find_matches(const Tensor& queries, const Tensor& sorted_keys) {
  const auto search = [keys = sorted_keys.contiguous(), sought = queries.contiguous()](bool after) {
    return at::searchsorted(keys, sought, /*out_int32=*/false, after);
  };
  const Tensor ends = search(true);
  const Tensor counts = ends.sub(search(false));
  const Tensor owners = at::repeat_interleave(counts);
  const Tensor shifts = ends.sub(counts.cumsum(0)).index_select(0, owners);
  return {owners, shifts.add_(at::arange(owners.numel(), owners.options()))};
}

Tensor values_at(const Tensor& sparse, const Tensor& indices) {
  const Tensor source = coalesced(sparse);
  const Matches matches = find_matches(flatten_indices(indices, source.sizes()),
                                       flatten_indices(source._indices(), source.sizes()));
  return zero_values(source._values(), indices.size(1))
      .index_copy_(0, matches.queries, source._values().index_select(0, matches.keys));
}

Groups group_entries(const Tensor& indices, at::IntArrayRef sizes) {
  // Narrow keys sort in half as many passes.
  const bool is_narrow = c10::multiply_integers(sizes.slice(0, indices.size(0))) <=
                         std::numeric_limits<int32_t>::max();
  const Tensor keys = flatten_indices(indices, sizes).to(is_narrow ? at::kInt : at::kLong);
  const auto [places, owners] = at::_unique(keys, /*sorted=*/true, /*return_inverse=*/true);
  return {indices.new_empty({indices.size(0), places.numel()}).index_copy_(1, owners, indices),
          owners};
}

Tensor zero_values(const Tensor& values, int64_t entries) {
  at::DimVector sizes(values.sizes());
  sizes[0] = entries;
  return values.new_zeros(sizes);
}

}  // namespace hekla::aten
