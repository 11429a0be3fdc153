#include "aten/core/results.h"

#include <ATen/native/Resize.h>
#include <c10/core/WrapDimMinimal.h>

#include "aten/core/complex.h"
#include "aten/core/operands.h"
#include "aten/device/allocator.h"

namespace hekla::aten {

using kernels::Axes;

Axes axes_of(at::OptionalIntArrayRef dims, const at::Tensor& tensor) {
  if (!dims || dims->empty()) return Axes::all();
  Axes axes;
  for (const int64_t given : *dims) {
    const int dim = wrap_dim(given, tensor);
    TORCH_CHECK(!axes.has(dim), "dim ", dim, " appears multiple times in the list of dims");
    axes = axes | Axes::only(dim);
  }
  return axes;
}

at::DimVector reduced_shape(const at::Tensor& tensor, Axes axes, bool keepdim) {
  at::DimVector shape;
  for (int dim = 0; dim < tensor.dim(); ++dim) {
    if (keepdim || !axes.has(dim)) shape.push_back(axes.has(dim) ? 1 : tensor.size(dim));
  }
  return shape;
}

int64_t slice_length(const at::Tensor& tensor, Axes axes) {
  int64_t length = 1;
  for (int dim = 0; dim < tensor.dim(); ++dim) {
    if (axes.has(dim)) length *= tensor.size(dim);
  }
  return length;
}

int wrap_dim(int64_t dim, const at::Tensor& tensor) {
  TORCH_CHECK(tensor.dim() <= static_cast<int64_t>(kernels::kMaxRank), "only tensors with up to ",
              kernels::kMaxRank, " dims are supported");
  return static_cast<int>(c10::maybe_wrap_dim(dim, tensor.dim()));
}

kernels::View rows_of(const at::TensorBase& tensor) {
  return tensor.dim() == 0 ? view_of(tensor).unsqueeze(0) : view_of(tensor);
}

kernels::View pairs_of(const at::Tensor& tensor) {
  kernels::View view = part_of(tensor, 0);
  view.sizes.push_back(2);
  view.strides.push_back(1);
  return view;
}

at::Tensor as_truth(const at::Tensor& tensor) {
  return tensor.is_complex() ? tensor.ne(0) : tensor;
}

at::Tensor new_tensor(const at::Tensor& like, at::IntArrayRef sizes,
                      std::optional<at::ScalarType> dtype) {
  gpu_of(like);
  return at::Tensor(allocate_tensor(sizes, {}, dtype.value_or(like.scalar_type()), like.device()));
}

bool prepare_out(const at::Tensor& out, const at::Tensor& like, at::IntArrayRef sizes,
                 at::ScalarType dtype) {
  TORCH_CHECK(out.scalar_type() == dtype, "Expected out tensor to have dtype ", dtype, ", but got ",
              out.scalar_type(), " instead");
  TORCH_CHECK(out.device() == like.device(), "Expected out tensor to have device ", like.device(),
              ", but got ", out.device(), " instead");
  return at::native::resize_output(out, sizes);
}

void prepare_out(const at::Tensor& values, const at::Tensor& indices, const at::Tensor& like,
                 at::IntArrayRef sizes) {
  prepare_out(values, like, sizes, like.scalar_type());
  prepare_out(indices, like, sizes, at::kLong);
}

at::Tensor with_dense_rows(const at::Tensor& input) {
  // A smaller tensor stays in the cache, where scattered access costs less than another launch.
  constexpr int64_t kFewestCopiedElements = int64_t{1} << 16;
  const bool copies = input.numel() >= kFewestCopiedElements && input.stride(-1) > 1;
  return copies ? input.contiguous() : input;
}

at::Tensor apart_from(const at::Tensor& input, const at::Tensor& out) {
  return input.is_alias_of(out) ? input.clone() : input;
}

void check_floating(const at::Tensor& tensor, const char* name) {
  TORCH_CHECK_NOT_IMPLEMENTED(tensor.is_floating_point(), '"', name, "\" not implemented for '",
                              tensor.scalar_type(), "'");
}

}  // namespace hekla::aten
