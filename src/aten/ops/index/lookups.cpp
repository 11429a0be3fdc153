#include "aten/ops/index/lookups.h"

#include <ATen/Context.h>
#include <ATen/ops/scalar_tensor.h>

#include "aten/core/complex.h"
#include "aten/core/operands.h"

namespace hekla::aten {
namespace {

using kernels::Action;
using kernels::Dims;

// A zero-dimensional tensor counts as a vector of one element.
Dims strides_of(const at::Tensor& tensor) {
  return tensor.dim() == 0 ? Dims{0} : dims_of(tensor.strides());
}

bool is_viewed_in_pairs(const at::TensorBase& tensor, Action action) {
  return tensor.itemsize() == 16 || (tensor.is_complex() && action == Action::Sum);
}

void look_along(const at::Tensor& table, int64_t dim, const at::Tensor& index,
                const at::Tensor& dense, Action action, kernels::Sequence sequence) {
  if (index.numel() == 0) return;
  const Dims sizes = index.dim() == 0 ? Dims{1} : dims_of(index.sizes());
  Dims table_strides = strides_of(table);
  const int64_t stride = std::exchange(table_strides[dim], 0);
  kernels::Lookup lookup(restrided(table, sizes, table_strides, action),
                         kernels::Negatives::AreFaults);
  lookup.choose(restrided(index, sizes, strides_of(index), Action::Gather),
                table.dim() == 0 ? 1 : table.size(dim), stride_in_view(table, stride, action));
  run_lookup(lookup, table, restrided(dense, sizes, strides_of(dense), action), action, sequence);
}

}  // namespace

kernels::Sequence wanted_sequence() {
  return at::globalContext().deterministicAlgorithms() ? kernels::Sequence::Fixed
                                                       : kernels::Sequence::Any;
}

void gather_along(const at::Tensor& dense, const at::Tensor& table, int64_t dim,
                  const at::Tensor& index) {
  look_along(table, dim, index, dense, Action::Gather, kernels::Sequence::Any);
}

void scatter_along(const at::Tensor& table, int64_t dim, const at::Tensor& index,
                   const at::Tensor& dense, Action action, kernels::Sequence sequence) {
  look_along(table, dim, index, dense, action, sequence);
}

at::Tensor index_along(const at::Tensor& index, int64_t dim, at::IntArrayRef sizes) {
  at::DimVector strides(sizes.size(), 0);
  if (!sizes.empty() && index.dim() > 0) strides[dim] = index.stride(0);
  return index.as_strided(sizes, strides);
}

at::Tensor occurrences(const at::Tensor& index, int64_t size) {
  at::Tensor counts = index.new_zeros({size}, at::kLong);
  scatter_along(counts, 0, index, constant_like(counts, 1, index.sizes()), Action::Sum);
  return counts;
}

at::Tensor constant_like(const at::Tensor& model, const at::Scalar& value, at::IntArrayRef sizes) {
  return at::scalar_tensor(value, model.options()).expand(sizes);
}

kernels::View restrided(const at::TensorBase& tensor, const Dims& sizes, const Dims& strides,
                        Action action) {
  const bool is_in_pairs = is_viewed_in_pairs(tensor, action);
  const bool moves = action == Action::Gather || action == Action::Replace;
  kernels::View view =
      moves ? bits_of(tensor) : (is_in_pairs ? part_of(tensor, 0) : view_of(tensor));
  view.sizes = sizes;
  view.strides = strides;
  if (is_in_pairs) {
    for (int64_t& stride : view.strides) stride *= 2;
    view.sizes.push_back(2);
    view.strides.push_back(1);
  }
  return view;
}

int64_t stride_in_view(const at::TensorBase& table, int64_t stride, Action action) {
  return is_viewed_in_pairs(table, action) ? 2 * stride : stride;
}

void run_lookup(const kernels::Lookup& lookup, const at::TensorBase& table,
                const kernels::View& dense, Action action, kernels::Sequence sequence) {
  const auto needed = static_cast<size_t>(table.storage_offset() * table.element_size() +
                                          lookup.extent() * size_of(dense.dtype));
  TORCH_CHECK(lookup.extent() == 0 || needed <= table.storage().nbytes(), gpu::current_operator(),
              ": the indexed tensor needs ", needed, " bytes, but its storage has ",
              table.storage().nbytes(), ". The storage was freed or resized.");
  action == Action::Gather ? lookup.gather(dense) : lookup.scatter(dense, action, sequence);
}

}  // namespace hekla::aten
