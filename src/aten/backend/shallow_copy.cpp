// Lets `tensor.data = other` cross between Hekla and PyTorch's own devices, as it does for CUDA.
//
// Module.to() depends on it. Otherwise that makes new parameters, which silently unties shared
// weights and leaves an earlier optimiser updating the old ones.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace hekla::aten {
namespace {

// Hekla's tensors are plain TensorImpls, so they get the CPU's answer.
bool has_compatible_shallow_copy_type(const at::Tensor& self, const at::Tensor& from) {
  at::TensorImpl& target = *self.unsafeGetTensorImpl();
  const auto is_dense_hekla = [](const at::Tensor& tensor) {
    return tensor.key_set().has(c10::DispatchKey::PrivateUse1);
  };
  const c10::DispatchKeySet cpu(c10::DispatchKey::CPU);
  if (!is_dense_hekla(self)) {
    return target.has_compatible_shallow_copy_type(is_dense_hekla(from) ? cpu : from.key_set());
  }
  return is_dense_hekla(from) || from.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(cpu);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("_has_compatible_shallow_copy_type", &has_compatible_shallow_copy_type);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  library.impl("_has_compatible_shallow_copy_type", &has_compatible_shallow_copy_type);
}

}  // namespace
}  // namespace hekla::aten
