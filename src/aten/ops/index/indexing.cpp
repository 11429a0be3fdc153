#include "generated/indexing.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/TensorIterator.h>
#include <ATen/native/IndexKernel.h>
#include <ATen/native/TensorAdvancedIndexing.h>
#include <ATen/ops/index.h>
#include <ATen/ops/put_native.h>

#include "aten/backend/fallback.h"
#include "aten/core/checks.h"
#include "aten/core/complex.h"
#include "aten/core/operands.h"
#include "aten/ops/index/lookups.h"
#include "kernels/elementwise/copy.h"
#include "kernels/gather/spread.h"

namespace hekla::aten::ops {
namespace {

using at::IntArrayRef;
using at::Tensor;
using at::TensorIteratorBase;
using kernels::Action;
using kernels::Dims;
using kernels::Lookup;
using kernels::Negatives;

kernels::View operand_of(const TensorIteratorBase& iterator, int operand,
                         Action action = Action::Gather) {
  Dims sizes;
  Dims strides;
  for (int dim = iterator.ndim() - 1; dim >= 0; --dim) {
    sizes.push_back(iterator.shape()[dim]);
    strides.push_back(iterator.strides(operand)[dim] / iterator.element_size(operand));
  }
  return restrided(iterator.tensor_base(operand), sizes, strides, action);
}

// The iterator's first two operands are the table and its index along one dimension.
void replace_slices(const TensorIteratorBase& iterator, int64_t size, int64_t stride,
                    const kernels::View& values, Negatives negatives) {
  const at::TensorBase& table = iterator.tensor_base(0);
  Lookup lookup(operand_of(iterator, 0), negatives);
  lookup.choose(operand_of(iterator, 1), size, stride_in_view(table, stride, Action::Replace));
  run_lookup(lookup, table, values, Action::Replace);
}

// The iterator has the dense operand and the index, which counts the elements of `table` in order.
void look_up_flat(const TensorIteratorBase& iterator, const at::TensorBase& table, Action action) {
  const at::TensorBase flat = table.contiguous();
  const kernels::View index = operand_of(iterator, 1);
  Lookup lookup(restrided(flat, index.sizes, Dims(index.rank(), 0), action),
                Negatives::CountFromEnd);
  lookup.choose(index, flat.numel(), stride_in_view(flat, 1, action));
  run_lookup(lookup, flat, operand_of(iterator, 0, action), action);
  if (action != Action::Gather && !flat.is_same(table)) Tensor(table).copy_(Tensor(flat));
}

// The iterator has the output, the table and then the indices.
void index_kernel(TensorIteratorBase& iterator, IntArrayRef sizes, IntArrayRef byte_strides) {
  if (iterator.numel() == 0) return;
  if (sizes.empty()) return kernels::copy(operand_of(iterator, 0), operand_of(iterator, 1));
  const kernels::View output = operand_of(iterator, 0);
  Lookup lookup(operand_of(iterator, 1), Negatives::CountFromEnd);
  for (int choice = 0; choice < std::ssize(sizes); ++choice) {
    lookup.choose(operand_of(iterator, 2 + choice), sizes[choice],
                  byte_strides[choice] / size_of(output.dtype));
  }
  run_lookup(lookup, iterator.tensor_base(1), output, Action::Gather);
}

void index_copy_kernel(at::TensorIterator& iterator, int64_t /*dim*/, int64_t size,
                       int64_t stride) {
  replace_slices(iterator, size, stride, operand_of(iterator, 2), Negatives::AreFaults);
}

void index_fill_kernel(at::TensorIterator& iterator, int64_t /*dim*/, int64_t size, int64_t stride,
                       const at::Scalar& value) {
  const Tensor constant = constant_like(iterator.tensor(0), value, {});
  const Dims sizes = operand_of(iterator, 1).sizes;
  replace_slices(iterator, size, stride,
                 restrided(constant, sizes, Dims(sizes.size(), 0), Action::Replace),
                 Negatives::CountFromEnd);
}

void take_kernel(at::TensorIterator& iterator, const at::TensorBase& input) {
  look_up_flat(iterator, input, Action::Gather);
}

void put_kernel(at::TensorIterator& iterator, const at::TensorBase& self, bool accumulate) {
  look_up_flat(iterator, self, accumulate ? Action::Sum : Action::Replace);
}

void gather_kernel(const Tensor& result, const Tensor& self, int64_t dim, const Tensor& index) {
  gather_along(result, self, dim, index);
}

void scatter_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  scatter_along(self, dim, index, source, Action::Replace);
}

void scatter_fill_kernel(const Tensor& self, int64_t dim, const Tensor& index,
                         const at::Scalar& value) {
  scatter_along(self, dim, index, constant_like(self, value, index.sizes()), Action::Replace);
}

// A mask and a tensor in one shape, with a dimension for the mask to index.
std::tuple<Tensor, Tensor> broadcast_with_mask(const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_select: expected BoolTensor for mask");
  check_same_device(self, mask);
  at::DimVector sizes = at::infer_size_dimvector(self.sizes(), mask.sizes());
  if (sizes.empty()) sizes.push_back(1);
  return {self.expand(sizes), mask.expand(sizes)};
}

}  // namespace

Tensor& put_(Tensor& self, const Tensor& index, const Tensor& source, bool accumulate) {
  if (!accumulate || has_computable_parts(self)) {
    return at::native::put_(self, index, source, accumulate);
  }
  fall_back("put_", self, index, source, accumulate);
  return self;
}

Tensor& index_select_out(const Tensor& self, int64_t dim, const Tensor& index, Tensor& out) {
  dim = c10::maybe_wrap_dim(dim, self.dim());
  check_same_device(self, index);
  TORCH_CHECK_INDEX(index.dim() <= 1, "index_select(): Index is supposed to be a vector");
  TORCH_CHECK(index.scalar_type() == at::kLong || index.scalar_type() == at::kInt,
              "index_select(): Expected dtype int32 or int64 for index");
  TORCH_CHECK_INDEX(self.dim() > 0 || index.numel() == 1,
                    "index_select(): Index to scalar can have only 1 value, got ", index.numel(),
                    " value(s)");
  if (out.defined()) at::assert_no_overlap(out, index);
  at::DimVector sizes(self.sizes());
  if (self.dim() > 0) sizes[dim] = index.numel();
  gather_along(prepare_result(out, sizes, self), self, dim, index_along(index, dim, sizes));
  return out;
}

Tensor index_select(const Tensor& self, int64_t dim, const Tensor& index) {
  Tensor out;
  return ops::index_select_out(self, dim, index, out);
}

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  const auto [values, chosen] = broadcast_with_mask(self, mask);
  return at::index(values, {chosen});
}

Tensor& masked_select_out(const Tensor& self, const Tensor& mask, Tensor& out) {
  at::assert_no_overlap(out, mask);
  const Tensor selected = ops::masked_select(self, mask);
  return prepare_result(out, selected.sizes(), self).copy_(selected);
}

Tensor& masked_scatter_(Tensor& self, const Tensor& mask, const Tensor& source) {
  at::assert_no_internal_overlap(self);
  TORCH_CHECK(mask.scalar_type() == at::kBool,
              "masked_scatter_ only supports boolean masks, but got mask with dtype ",
              mask.scalar_type());
  check_same_device(self, mask);
  check_same_device(self, source);
  TORCH_CHECK(self.dtype() == source.dtype(),
              "masked_scatter: expected self and source to have same dtypes but got ", self.dtype(),
              " and ", source.dtype());
  const Tensor totals = mask.expand(self.sizes()).flatten().cumsum(0, at::kLong);
  const Tensor flat = (self.is_alias_of(source) ? source.clone() : source).flatten();
  const kernels::View output = bits_of(self);
  if (self.itemsize() < 16) {
    kernels::fill_where_rising(output, view_of(totals), bits_of(flat));
    return self;
  }
  for (const int half : {0, 1}) {
    kernels::fill_where_rising(output.select(output.rank() - 1, half), view_of(totals),
                               bits_of(flat).select(1, half));
  }
  return self;
}

Tensor repeat_interleave_Tensor(const Tensor& repeats, std::optional<int64_t> output_size) {
  TORCH_CHECK(repeats.dim() == 1, "repeat_interleave only accept 1D vector as repeat");
  TORCH_CHECK(repeats.scalar_type() == at::kLong || repeats.scalar_type() == at::kInt,
              "repeats has to be Long or Int tensor");
  if (repeats.numel() == 0) return repeats.new_empty({0});
  const Tensor totals = repeats.cumsum(0, at::kLong);
  if (!output_size) {
    // This only checks the counts, so that the wait for their total raises for a negative one.
    kernels::repeat_numbers(view_of(repeats).narrow(0, 0, 0), view_of(totals), false);
    output_size = totals[-1].item<int64_t>();
  }
  Tensor numbers = repeats.new_empty({*output_size});
  kernels::repeat_numbers(view_of(numbers), view_of(totals), true);
  return numbers;
}

}  // namespace hekla::aten::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(index_stub, &hekla::aten::ops::index_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(index_copy_stub, &hekla::aten::ops::index_copy_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(index_fill_stub, &hekla::aten::ops::index_fill_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(take_stub, &hekla::aten::ops::take_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(put_stub, &hekla::aten::ops::put_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(gather_stub, &hekla::aten::ops::gather_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_stub, &hekla::aten::ops::scatter_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_fill_stub, &hekla::aten::ops::scatter_fill_kernel)

}  // namespace at::native
