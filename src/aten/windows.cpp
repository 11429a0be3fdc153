#include "aten/windows.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>

#include "aten/backend/allocator.h"
#include "aten/operands.h"

namespace hekla::aten {
namespace {

kernels::View batched(const at::Tensor& tensor, int64_t axes) {
  return tensor.dim() == axes + 1 ? view_of(tensor).unsqueeze(0) : view_of(tensor);
}

}  // namespace

WindowViews::WindowViews(int64_t axes, const at::Tensor& target, const at::Tensor& source,
                         const at::Tensor& indices)
    : target_(batched(target, axes)), source_(batched(source, axes)) {
  TORCH_CHECK(target.dtype() == source.dtype(), gpu::current_operator(), ": expected dtype ",
              target.dtype(), " but got dtype ", source.dtype());
  TORCH_CHECK(target_.rank() == axes + 2 && source.dim() == target.dim() &&
                  source_.sizes[0] == target_.sizes[0] && source_.sizes[1] == target_.sizes[1],
              gpu::current_operator(), ": the sizes ", source.sizes(), " and ", target.sizes(),
              " must have the same batch and channels, and ", axes, " more dimensions.");
  if (!indices.defined()) return;
  TORCH_CHECK(indices.scalar_type() == at::kLong, gpu::current_operator(),
              ": indices must be int64, but got ", indices.dtype());
  indices_ = batched(indices, axes);
}

void check_picture(const at::Tensor& input, int64_t axes) {
  const bool has_rank = input.dim() == axes + 1 || input.dim() == axes + 2;
  TORCH_CHECK(has_rank && c10::multiply_integers(input.sizes().slice(input.dim() - axes - 1)) > 0,
              gpu::current_operator(), ": Expected ", axes + 1, "D or ", axes + 2,
              "D (batch mode) tensor with possibly 0 batch size and other non-zero dimensions for "
              "input, but got: ",
              input.sizes());
}

void check_sizes(const char* name, const at::Tensor& tensor, at::IntArrayRef sizes) {
  TORCH_CHECK(tensor.sizes() == sizes, gpu::current_operator(), ": expected ", name,
              " to have the sizes ", sizes, ", but got ", tensor.sizes());
}

void check_floating(const at::Tensor& tensor, at::ScalarType also) {
  TORCH_CHECK_NOT_IMPLEMENTED(tensor.is_floating_point() || tensor.scalar_type() == also, '"',
                              gpu::current_operator(), "\" not implemented for '",
                              tensor.scalar_type(), "'");
}

at::DimVector with_axes(const at::Tensor& input, at::IntArrayRef axes) {
  at::DimVector sizes(input.sizes().begin(), input.sizes().end() - axes.size());
  sizes.append(axes.begin(), axes.end());
  return sizes;
}

at::MemoryFormat format_of(const at::Tensor& input, int64_t axes) {
  return input.dim() == axes + 2 ? input.suggest_memory_format() : at::MemoryFormat::Contiguous;
}

at::Tensor& prepare_result(at::Tensor& out, at::IntArrayRef sizes, const at::Tensor& model,
                           at::MemoryFormat format, std::optional<at::ScalarType> dtype) {
  const at::ScalarType type = dtype.value_or(model.scalar_type());
  if (out.defined()) {
    TORCH_CHECK(out.scalar_type() == type, gpu::current_operator(),
                ": Expected out tensor to have dtype ", type, ", but got ", out.scalar_type());
    const bool is_resized = at::native::resize_output(out, sizes);
    at::assert_no_internal_overlap(out);
    at::assert_no_overlap(out, model);
    if (!is_resized) return out;
  } else {
    out = allocate_tensor(sizes, {}, type, model.device());
  }
  if (format != at::MemoryFormat::Contiguous) {
    out.unsafeGetTensorImpl()->empty_tensor_restride(format);
  }
  return out;
}

}  // namespace hekla::aten
