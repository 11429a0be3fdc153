#include "aten/core/checks.h"

#include <algorithm>

#include <ATen/MemoryOverlap.h>

#include "aten/core/results.h"
#include "gpu/support/error.h"

namespace hekla::aten {

void check_same_device(const at::Tensor& first, const at::Tensor& second) {
  TORCH_CHECK(first.device() == second.device(), gpu::current_operator(),
              ": Expected all tensors to be on the same device, but found at least two devices, ",
              first.device(), " and ", second.device(), ". Move them with .to(device).");
}

void check_sizes(const char* name, const at::Tensor& tensor, at::IntArrayRef sizes) {
  TORCH_CHECK(tensor.sizes() == sizes, gpu::current_operator(), ": expected ", name,
              " to have the sizes ", sizes, ", but got ", tensor.sizes());
}

void check_dtype(const char* name, const at::Tensor& tensor,
                 std::initializer_list<at::ScalarType> allowed) {
  TORCH_CHECK(std::ranges::count(allowed, tensor.scalar_type()) > 0, gpu::current_operator(),
              ": expected ", name, " to be one of ", c10::ArrayRef(allowed), ", but got ",
              tensor.scalar_type());
}

void check_floating(const at::Tensor& tensor, at::ScalarType also) {
  if (tensor.scalar_type() != also) check_floating(tensor, gpu::current_operator());
}

void warn_of_expansion(const char* name) {
  TORCH_WARN("Use of ", name, " on expanded tensors is deprecated. Clone the tensor first.");
}

at::Tensor& prepare_result(at::Tensor& out, at::IntArrayRef sizes, const at::Tensor& model,
                           at::MemoryFormat format, std::optional<at::ScalarType> dtype) {
  if (out.defined()) {
    at::assert_no_internal_overlap(out);
    const bool had_sizes = out.sizes() == sizes;
    prepare_out(out, model, sizes, dtype.value_or(model.scalar_type()));
    at::assert_no_overlap(out, model);
    if (had_sizes) return out;
  } else {
    out = new_tensor(model, sizes, dtype);
  }
  if (format != at::MemoryFormat::Contiguous) {
    out.unsafeGetTensorImpl()->empty_tensor_restride(format);
  }
  return out;
}

}  // namespace hekla::aten
