#include "generated/comparison.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/TensorCompare.h>
#include <ATen/ops/all.h>
#include <ATen/ops/any.h>

#include "aten/core/checks.h"
#include "aten/core/complex.h"
#include "aten/core/operands.h"
#include "aten/ops/pointwise/elementwise.h"
#include "gpu/stream/assertions.h"

namespace hekla::aten::ops {
namespace {

constexpr const char* kFunctions = "kernels/elementwise/functions/comparison.glsl";

// `replacement` gives the value for the real part, and for the imaginary one if there is one.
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
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (self.size(dim) < 2 || self.stride(dim) != 0) continue;
    warn_of_expansion("masked_fill_");
    fill_where(self.narrow(dim, 0, 1), mask.expand_as(self).any(dim, /*keepdim=*/true),
               replacement);
    return;
  }
  at::assert_no_partial_overlap(self, mask);
  for (int part = 0; part <= int{self.is_complex()}; ++part) {
    const kernels::View view = part_of(self, part);
    kernels::Map({kFunctions, "where"}, view.dtype, view)
        .input(view_of(mask))
        .input(replacement(part))
        .input(view)
        .run();
  }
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
  fill_where(self, mask, [&](int part) -> kernels::Scalar {
    if (!self.is_complex()) return scalar_as(value, dtype_of(self.scalar_type()));
    return part == 0 ? value.toComplexDouble().real() : value.toComplexDouble().imag();
  });
  return self;
}

at::Tensor& masked_fill__Tensor(at::Tensor& self, const at::Tensor& mask, const at::Tensor& value) {
  TORCH_CHECK(value.dim() == 0,
              "masked_fill_ only supports a 0-dimensional value tensor, but got tensor with ",
              value.dim(), " dimension(s).");
  // A number is checked for an imaginary part that `self` cannot hold.
  if (value.device() != self.device() || (value.is_complex() && !self.is_complex())) {
    return masked_fill__Scalar(self, mask, value.item());
  }
  const at::Tensor source =
      value.to(self.scalar_type(), /*non_blocking=*/false, /*copy=*/value.is_alias_of(self));
  fill_where(self, mask, [&](int part) { return part_of(source, part); });
  return self;
}

void _assert_async(const at::Tensor& self) { ops::_assert_async_msg(self, ""); }

void _assert_async_msg(const at::Tensor& self, std::string_view assert_msg) {
  TORCH_CHECK(self.numel() == 1, "Boolean value of Tensor with ",
              self.numel() == 0 ? "no values" : "more than one value", " is ambiguous");
  const at::Tensor holds = self.to(at::kBool);
  const kernels::View view = view_of(holds);
  const kernels::Temporary unused(view.device(), view.dtype, view.sizes);
  kernels::Map({kFunctions, "assert"}, kernels::DType::Int32, unused.view())
      .input(view)
      .input(gpu::assertion_number(assert_msg))
      .run();
}

}  // namespace hekla::aten::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(isin_default_stub, &hekla::aten::ops::isin_few)

}  // namespace at::native
