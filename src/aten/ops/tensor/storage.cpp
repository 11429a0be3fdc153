#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>
#include <ATen/native/ResizeCommon.h>
#include <ATen/native/TensorFactories.h>

#include "aten/core/operands.h"
#include "aten/device/allocator.h"
#include "aten/device/guard.h"
#include "generated/storage.h"

namespace hekla::aten::ops {
namespace {

bool fills_new_memory() {
  return at::globalContext().deterministicAlgorithms() &&
         at::globalContext().deterministicFillUninitializedMemory();
}

void check_options(std::optional<at::Layout> layout, std::optional<bool> pin_memory) {
  TORCH_CHECK(c10::layout_or_default(layout) == at::kStrided,
              "hekla cannot make a tensor of layout ", c10::layout_or_default(layout), ".");
  TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
}

void fit_storage(const at::Tensor& tensor, at::IntArrayRef sizes, at::IntArrayRef strides,
                 int64_t offset) {
  const size_t bytes =
      strides.empty() ? at::detail::computeStorageNbytesContiguous(sizes, tensor.itemsize(), offset)
                      : at::detail::computeStorageNbytes(sizes, strides, tensor.itemsize(), offset);
  // The storage grows first, so that running out of memory leaves the tensor as it was.
  if (c10::multiply_integers(sizes) > 0 && bytes > tensor.storage().nbytes()) {
    resize_storage(*tensor.storage().unsafeGetStorageImpl(), bytes);
  }
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  if (strides.empty()) {
    impl.set_sizes_contiguous(sizes);
    impl.set_storage_offset(offset);
  } else {
    impl.set_sizes_and_strides(sizes, strides, offset);
  }
}

}  // namespace

at::Tensor empty_memory_format(at::IntArrayRef size, std::optional<at::ScalarType> dtype,
                               std::optional<at::Layout> layout, std::optional<at::Device> device,
                               std::optional<bool> pin_memory,
                               std::optional<at::MemoryFormat> memory_format) {
  check_options(layout, pin_memory);
  at::Tensor tensor =
      allocate_tensor(size, {}, c10::dtype_or_default(dtype), device.value_or(kDeviceType));
  if (memory_format && *memory_format != at::MemoryFormat::Contiguous) {
    tensor.unsafeGetTensorImpl()->empty_tensor_restride(*memory_format);
  }
  if (fills_new_memory()) at::native::fill_empty_deterministic_(tensor);
  return tensor;
}

at::Tensor empty_strided(at::IntArrayRef size, at::IntArrayRef stride,
                         std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                         std::optional<at::Device> device, std::optional<bool> pin_memory) {
  check_options(layout, pin_memory);
  TORCH_CHECK(size.size() == stride.size(), "dimensionality of sizes (", size.size(),
              ") must match dimensionality of strides (", stride.size(), ")");
  at::Tensor tensor =
      allocate_tensor(size, stride, c10::dtype_or_default(dtype), device.value_or(kDeviceType));
  if (fills_new_memory()) at::native::fill_empty_deterministic_(tensor);
  return tensor;
}

at::Tensor _efficientzerotensor(at::IntArrayRef size, std::optional<at::ScalarType> dtype,
                                std::optional<at::Layout> layout, std::optional<at::Device> device,
                                std::optional<bool> pin_memory) {
  check_options(layout, pin_memory);
  const CurrentDevice scope(device.value_or(kDeviceType).index());
  at::native::ZeroTensorAllocator allocator(at::Device(kDeviceType, current_device()));
  const c10::DispatchKeySet keys{c10::DispatchKey::PrivateUse1, c10::DispatchKey::ZeroTensor};
  return at::detail::empty_generic(size, &allocator, keys, c10::dtype_or_default(dtype),
                                   std::nullopt);
}

const at::Tensor& resize_(const at::Tensor& self, at::IntArrayRef size,
                          std::optional<at::MemoryFormat> memory_format) {
  at::detail::check_size_nonnegative(size);
  TORCH_CHECK(memory_format != at::MemoryFormat::Preserve, "Unsupported memory format Preserve");
  const auto old_bytes = static_cast<int64_t>(self.storage().nbytes());
  if (self.sizes() != size || old_bytes == 0) fit_storage(self, size, {}, self.storage_offset());
  if (memory_format) self.unsafeGetTensorImpl()->empty_tensor_restride(*memory_format);
  if (fills_new_memory()) at::native::fill_resize_deterministic_(self, old_bytes);
  return self;
}

at::Tensor& set_(at::Tensor& self) {
  const at::TensorBase nothing = allocate_tensor({0}, {}, self.scalar_type(), self.device());
  return self.set_(nothing.storage(), 0, {0}, {});
}

at::Tensor& set__source_Storage_storage_offset(at::Tensor& self, at::Storage source,
                                               int64_t storage_offset, at::IntArrayRef size,
                                               at::IntArrayRef stride) {
  at::native::checkSetStorage(self, std::move(source), storage_offset, size, stride);
  fit_storage(self, size, stride, storage_offset);
  return self;
}

// A device's streams share one order, so memory is safe to reuse on any of them.
void record_stream(at::Tensor& /*self*/, at::Stream /*stream*/) {}

}  // namespace hekla::aten::ops
