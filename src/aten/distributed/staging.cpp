#include "aten/distributed/staging.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty.h>

#include "aten/device/allocator.h"
#include "aten/device/guard.h"

namespace hekla::aten::distributed {
namespace {

int64_t size_in_bytes(const at::Tensor& tensor) { return tensor.numel() * tensor.element_size(); }

bool is_plain(const at::Tensor& tensor) {
  return tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg();
}

at::Tensor plain_like(const at::Tensor& tensor) {
  return at::empty(tensor.sizes(), tensor.options());
}

at::Tensor bytes_of(const at::Tensor& plain) {
  return plain.as_strided({plain.numel()}, {1}).view(at::kByte);
}

}  // namespace

at::Tensor host_bytes_for(at::TensorList tensors) {
  int64_t count = 0;
  for (const at::Tensor& tensor : tensors) count += size_in_bytes(tensor);
  if (count == 0 || tensors.front().is_cpu()) return at::detail::empty_cpu({count}, at::kByte);
  // `pin_memory` would ask CUDA, where there is one.
  const CurrentDevice scope(tensors.front().device().index());
  constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::CPU);
  return at::detail::empty_generic({count}, pinned_allocator(), kKeys, at::kByte, std::nullopt);
}

at::Tensor start_download(at::TensorList tensors) {
  at::Tensor bytes = host_bytes_for(tensors);
  int64_t offset = 0;
  for (const at::Tensor& tensor : tensors) {
    const int64_t count = size_in_bytes(tensor);
    if (count == 0) continue;
    const at::Tensor plain = is_plain(tensor) ? tensor : plain_like(tensor).copy_(tensor);
    bytes.narrow(0, offset, count).copy_(bytes_of(plain), /*non_blocking=*/true);
    offset += count;
  }
  return bytes;
}

void start_upload(at::TensorList tensors, const at::Tensor& bytes) {
  int64_t offset = 0;
  for (const at::Tensor& tensor : tensors) {
    const int64_t count = size_in_bytes(tensor);
    if (count == 0) continue;
    const at::Tensor plain = is_plain(tensor) ? tensor : plain_like(tensor);
    bytes_of(plain).copy_(bytes.narrow(0, offset, count), /*non_blocking=*/true);
    if (!plain.is_same(tensor)) tensor.copy_(plain);
    offset += count;
  }
}

}  // namespace hekla::aten::distributed
