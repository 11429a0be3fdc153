#include "aten/backend/structured.h"

#include <ATen/native/Resize.h>

#include "aten/device/allocator.h"

namespace hekla::aten {

void Output::prepare(at::IntArrayRef sizes, at::IntArrayRef strides,
                     const at::TensorOptions& options, bool needs_strides) {
  const auto allocate = [&] {
    made_ = allocate_tensor(sizes, strides, options.dtype().toScalarType(), options.device());
  };
  const auto arrange = [&](const at::Tensor& tensor) {
    if (!strides.empty()) {
      tensor.as_strided_(sizes, strides);
    } else if (const auto format = options.memory_format_opt()) {
      tensor.unsafeGetTensorImpl()->empty_tensor_restride(*format);
    }
  };
  if (given_ == nullptr) {
    allocate();
    if (strides.empty()) arrange(made_);
    return;
  }

  const at::Tensor& given = *given_;
  TORCH_CHECK(options.dtype() == given.dtype(), "Expected out tensor to have dtype ",
              options.dtype(), ", but got ", given.dtype(), " instead");
  TORCH_CHECK(options.device() == given.device(), "Expected out tensor to have device ",
              options.device(), ", but got ", given.device(), " instead");
  if (is_in_place_) {
    TORCH_CHECK(sizes == given.sizes(), "Bad in-place call: input tensor size ", given.sizes(),
                " and output tensor size ", sizes, " should match");
  } else if (at::native::resize_output(given, sizes)) {
    arrange(given);
  }
  if (needs_strides && given.strides() != strides) allocate();
}

void Output::write_back() const {
  if (made_.defined()) given_->copy_(made_);
}

}  // namespace hekla::aten
