#include "aten/core/arguments.h"

#include "aten/core/operands.h"
#include "gpu/support/error.h"

namespace hekla::aten {

bool is_computable(at::ScalarType type) { return find_dtype(type).has_value(); }

void Arguments::visit(const at::Tensor& tensor) {
  if (!tensor.defined()) return;
  const c10::Device device = tensor.device();
  if (needs_one_device_) {
    if (!first_device_) first_device_ = device;
    TORCH_CHECK(device == *first_device_, gpu::current_operator(),
                ": Expected all tensors to be on the same device, but found at least two devices, ",
                *first_device_, " and ", device, ". Move them with .to(device).");
  }
  visit(tensor.scalar_type());
}

void Arguments::visit(at::ScalarType type) { has_foreign_dtype_ |= !find_dtype(type); }

void Arguments::visit(at::TensorList tensors) {
  for (const at::Tensor& tensor : tensors) visit(tensor);
}

void Arguments::visit(const at::ITensorListRef& tensors) {
  for (const at::Tensor& tensor : tensors) visit(tensor);
}

void Arguments::visit(const c10::List<std::optional<at::Tensor>>& tensors) {
  for (const std::optional<at::Tensor> tensor : tensors) visit(tensor);
}

}  // namespace hekla::aten
