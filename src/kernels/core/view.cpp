#include "kernels/core/view.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "gpu/support/error.h"

namespace hekla::kernels {

int64_t product(const Dims& sizes) {
  int64_t result = 1;
  for (const int64_t size : sizes) result *= size;
  return result;
}

Dims contiguous_strides(const Dims& sizes) {
  Dims strides(sizes.size(), 1);
  for (size_t dim = sizes.size(); dim > 1; --dim) {
    strides[dim - 2] = strides[dim - 1] * std::max<int64_t>(sizes[dim - 1], 1);
  }
  return strides;
}

bool View::is_contiguous() const {
  int64_t expected = 1;
  for (int dim = rank() - 1; dim >= 0; --dim) {
    if (sizes[dim] != 1 && strides[dim] != expected) return empty();
    expected *= sizes[dim];
  }
  return true;
}

int64_t View::extent() const {
  int64_t span = 1;
  for (int dim = 0; dim < rank(); ++dim) {
    if (sizes[dim] == 0) return 0;
    span += (sizes[dim] - 1) * std::abs(strides[dim]);
  }
  return span;
}

gpu::Device& View::device() const {
  const int index = gpu::device_of(address);
  if (index < 0 || index >= gpu::kMaxDevices) {
    gpu::refuse_if_unbacked(address);
    gpu::raise(gpu::ErrorKind::Runtime, gpu::current_operator(),
               ": Expected all tensors to be on the same device, but found hekla and cpu (or a "
               "tensor without storage). Move them with .to(device).");
  }
  return gpu::device(index);
}

View::operator gpu::Range() const {
  int64_t lowest = 0;
  int64_t highest = 0;
  for (int dim = 0; dim < rank(); ++dim) {
    if (sizes[dim] == 0) return {};
    (strides[dim] < 0 ? lowest : highest) += (sizes[dim] - 1) * strides[dim];
  }
  const int64_t size = size_of(dtype);
  return {address, address + lowest * size, address + (highest + 1) * size};
}

View View::as_bits() const {
  View result = *this;
  result.dtype = bits_type(size_of(dtype));
  return result;
}

View View::narrow(int dim, int64_t start, int64_t length) const {
  View result = *this;
  result.address += start * strides[dim] * size_of(dtype);
  result.sizes[dim] = length;
  return result;
}

View View::select(int dim, int64_t index) const {
  View result = narrow(dim, index, 1);
  result.sizes.erase(dim);
  result.strides.erase(dim);
  return result;
}

View View::unsqueeze(int dim) const {
  View result = *this;
  result.sizes.insert(dim, 1);
  result.strides.insert(dim, 0);
  return result;
}

View View::transpose(int first, int second) const {
  View result = *this;
  std::swap(result.sizes[first], result.sizes[second]);
  std::swap(result.strides[first], result.strides[second]);
  return result;
}

View View::flip(int dim) const {
  View result = narrow(dim, std::max<int64_t>(sizes[dim] - 1, 0), sizes[dim]);
  result.strides[dim] = -strides[dim];
  return result;
}

View View::expand(const Dims& target) const {
  View result{address, dtype, target, Dims(target.size(), 0)};
  const int added = result.rank() - rank();
  for (int dim = std::max(0, -added); dim < rank(); ++dim) {
    if (sizes[dim] != 1) result.strides[added + dim] = strides[dim];
  }
  return result;
}

Temporary::Temporary(gpu::Device& device, DType dtype, const Dims& sizes)
    : device_(device), view_{0, dtype, sizes, contiguous_strides(sizes)} {
  if (view_.empty()) return;
  block_ = device.allocator().allocate(view_.numel() * size_of(dtype));
  view_.address = block_->address;
}

Temporary::~Temporary() {
  if (block_ != nullptr) device_.allocator().free(block_);
}

}  // namespace hekla::kernels
