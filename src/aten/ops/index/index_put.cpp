// PyTorch's own function hands an accelerator the raw indices whenever it accumulates, and does not
// export the class that lays them out. So this one serves every case.
#include "generated/index_put.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/native/IndexingUtils.h>

#include "aten/backend/fallback.h"
#include "aten/core/arguments.h"
#include "aten/core/checks.h"
#include "aten/core/complex.h"
#include "aten/core/operands.h"
#include "aten/ops/index/lookups.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using kernels::Action;
using kernels::Dims;
using Indices = c10::List<std::optional<Tensor>>;

// One value under one mask needs no list of its positions, for whose length the host would wait.
bool try_masked_fill(Tensor& self, const Indices& indices, const Tensor& value) {
  Tensor mask;
  int64_t first = 0;
  for (const std::optional<Tensor> index : indices) {
    if (index && index->defined()) {
      if (mask.defined() || index->scalar_type() != at::kBool) return false;
      mask = *index;
    }
    if (!mask.defined()) ++first;
  }
  if (!mask.defined() || mask.device() != self.device() || value.dim() != 0 ||
      first + mask.dim() > self.dim() || self.sizes().slice(first, mask.dim()) != mask.sizes() ||
      !is_computable(self.scalar_type())) {
    return false;
  }
  at::DimVector sizes(mask.sizes());
  sizes.resize(self.dim() - first, 1);
  self.masked_fill_(mask.view(sizes), value);
  return true;
}

at::DimVector broadcast_shape(const std::vector<Tensor>& indices) {
  at::DimVector shape;
  for (const Tensor& index : indices) {
    if (!index.defined()) continue;
    try {
      shape = at::infer_size_dimvector(shape, index.sizes());
    } catch (const c10::Error&) {
      TORCH_CHECK_INDEX(false,
                        "shape mismatch: indexing tensors could not be broadcast together with "
                        "shapes ",
                        at::IntArrayRef(shape), ", ", index.sizes());
    }
  }
  return shape;
}

// `indices` has an integer tensor or an undefined one for each dimension of `self`.
void put_at(const Tensor& self, const std::vector<Tensor>& indices, const Tensor& values,
            Action action) {
  const auto is_given = [](const Tensor& index) { return index.defined(); };
  const at::DimVector shape = broadcast_shape(indices);
  // The indices' shape takes the place of their dimensions if those are adjacent, or else leads.
  const auto first = at::native::hasContiguousSubspace(indices)
                         ? std::ranges::find_if(indices, is_given) - indices.begin()
                         : 0;
  Dims sizes;
  Dims strides;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (indices[dim].defined()) continue;
    sizes.push_back(self.size(dim));
    strides.push_back(self.stride(dim));
  }
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    sizes.insert(first + dim, shape[dim]);
    strides.insert(first + dim, 0);
  }
  const at::IntArrayRef positions(sizes.data(), sizes.size());
  TORCH_CHECK(at::is_expandable_to(values.sizes(), positions),
              "shape mismatch: value tensor of shape ", values.sizes(),
              " cannot be broadcast to indexing result of shape ", positions);
  if (kernels::product(sizes) == 0) return;

  const Dims leading(sizes.begin(), sizes.begin() + first + shape.size());
  kernels::Lookup lookup(restrided(self, sizes, strides, action), kernels::Negatives::CountFromEnd);
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (!indices[dim].defined()) continue;
    lookup.choose(view_of(indices[dim]).expand(leading), self.size(dim),
                  stride_in_view(self, self.stride(dim), action));
  }
  const Tensor expanded = values.expand(positions);
  run_lookup(lookup, self, restrided(expanded, sizes, dims_of(expanded.strides()), action), action);
}

}  // namespace

Tensor& _index_put_impl_(Tensor& self, const Indices& indices, const Tensor& values,
                         bool accumulate, bool unsafe) {
  if (accumulate && !has_computable_parts(self)) {
    fall_back("_index_put_impl_", self, indices, values, accumulate, unsafe);
    return self;
  }
  TORCH_CHECK_INDEX(std::ssize(indices) <= self.dim(), "too many indices for tensor of dimension ",
                    self.dim(), " (got ", indices.size(), ")");
  TORCH_CHECK(values.dtype() == self.dtype(),
              "Index put requires the source and destination dtypes match, got ",
              self.scalar_type(), " for the destination and ", values.scalar_type(),
              " for the source.");
  at::native::checkIndexTensorTypes(indices, /*allow_int=*/true);
  gpu_of(self);
  if (!accumulate && try_masked_fill(self, indices, values)) return self;
  if (at::has_internal_overlap(self) == at::MemOverlap::Yes) warn_of_expansion("index_put_");
  at::assert_no_overlap(self, values);

  std::vector<Tensor> expanded = at::native::expandTensors(self, indices, /*same_device=*/true);
  expanded.resize(self.dim());
  bool is_indexed = false;
  for (Tensor& index : expanded) {
    if (!index.defined()) continue;
    at::assert_no_overlap(self, index);
    if (index.scalar_type() != at::kLong) index = index.to(at::kLong);
    is_indexed = true;
  }
  if (!is_indexed) return accumulate ? self.add_(values) : self.copy_(values);
  const Tensor moved = values.dim() == 0 ? values.to(self.device()) : values;
  check_same_device(self, moved);
  put_at(self, expanded, moved, accumulate ? Action::Sum : Action::Replace);
  return self;
}

}  // namespace hekla::aten::ops
