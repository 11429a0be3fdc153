#include "generated/comparison.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/TensorCompare.h>
#include <ATen/ops/all.h>
#include <ATen/ops/any.h>

#include "aten/elementwise.h"
#include "aten/operands.h"

namespace hekla::aten::ops {
namespace {

template <class Replacement>
void fill_where(const at::Tensor& self, const at::Tensor& mask, const Replacement& replacement) {
  TORCH_CHECK(mask.scalar_type() == at::kBool,
              "masked_fill_ only supports boolean masks, but got mask with dtype ", mask.dtype());
  TORCH_CHECK(self.device() == mask.device(),
              "masked_fill_: Expected all tensors to be on the same device, but found ",
              self.device(), " and a mask on ", mask.device(), ". Move them with .to(device).");
  TORCH_CHECK(at::is_expandable_to(mask.sizes(), self.sizes()), "output with shape ", self.sizes(),
              " doesn't match the broadcast shape ",
              at::IntArrayRef(at::infer_size_dimvector(self.sizes(), mask.sizes())));
  // In an expanded tensor, threads whose mask is false would undo the others' work.
  at::assert_no_internal_overlap(self);
  at::assert_no_partial_overlap(self, mask);
  const kernels::View view = view_of(self);
  kernels::Map({"kernels/map/functions/comparison.glsl", "where"}, view.dtype, view)
      .input(view_of(mask))
      .input(replacement)
      .input(view)
      .run();
}

// PyTorch comes here for a few dozen candidates at most, and sorts when there are more.
void isin_few(const at::Tensor& elements, const at::Tensor& candidates, bool invert,
              const at::Tensor& out) {
  const at::Tensor column = elements.unsqueeze(-1);
  const at::Tensor row = candidates.reshape({-1});
  at::Tensor result = out;
  invert ? at::all_out(result, column.ne(row), -1) : at::any_out(result, column.eq(row), -1);
}

}  // namespace

at::Tensor& masked_fill__Scalar(at::Tensor& self, const at::Tensor& mask, const at::Scalar& value) {
  fill_where(self, mask, scalar_as(value, dtype_of(self.scalar_type())));
  return self;
}

at::Tensor& masked_fill__Tensor(at::Tensor& self, const at::Tensor& mask, const at::Tensor& value) {
  TORCH_CHECK(value.dim() == 0,
              "masked_fill_ only supports a 0-dimensional value tensor, but got tensor with ",
              value.dim(), " dimension(s).");
  if (value.device() != self.device()) return masked_fill__Scalar(self, mask, value.item());
  const at::Tensor source = value.is_alias_of(self) ? value.clone() : value;
  fill_where(self, mask, view_of(source));
  return self;
}

}  // namespace hekla::aten::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(isin_default_stub, &hekla::aten::ops::isin_few)

}  // namespace at::native
