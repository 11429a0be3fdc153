// Makes Hekla PyTorch's outside device when the library is loaded.
#include <ATen/Context.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>

#include <memory>

#include "aten/device/allocator.h"
#include "aten/device/generator.h"
#include "aten/device/guard.h"
#include "gpu/device.h"
#include "gpu/support/error.h"
#include "gpu/support/platform.h"

namespace hekla::aten {
namespace {

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  [[nodiscard]] bool isBuilt() const override { return true; }
  [[nodiscard]] bool isAvailable() const override { return device_count() > 0; }
  [[nodiscard]] c10::DeviceIndex deviceCount() const override { return device_count(); }
  [[nodiscard]] c10::DeviceIndex getCurrentDevice() const override { return current_device(); }
  void setCurrentDevice(c10::DeviceIndex index) const override { set_current_device(index); }

  [[nodiscard]] c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const override {
    const c10::DeviceIndex previous = current_device();
    set_current_device(index);
    return previous;
  }

  [[nodiscard]] c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const override {
    return exchangeDevice(index);
  }

  [[nodiscard]] bool hasPrimaryContext(c10::DeviceIndex index) const override {
    return gpu::device_if_open(index) != nullptr;
  }

  at::Device getDeviceFromPtr(void* pointer) const override {
    const int index = gpu::device_of(reinterpret_cast<gpu::Address>(pointer));
    TORCH_CHECK(gpu::device_if_open(index) != nullptr, "The pointer is not on a hekla device.");
    return {c10::DeviceType::PrivateUse1, static_cast<c10::DeviceIndex>(index)};
  }

  [[nodiscard]] const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override {
    return default_generator(index);
  }

  [[nodiscard]] at::Generator getNewGenerator(c10::DeviceIndex index) const override {
    return new_generator(index);
  }

  // Where CUDA works, PyTorch's factories pin through it whichever device is the accelerator.
  // A forked child cannot ask it.
  bool isPinnedPtr(const void* pointer) const override {
    if (is_pinned(pointer)) return true;
    return !gpu::is_forked_child() &&
           at::globalContext().isPinnedPtr(pointer, c10::DeviceType::CUDA);
  }

  [[nodiscard]] c10::Allocator* getPinnedMemoryAllocator() const override {
    return pinned_allocator();
  }

  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
    resize_storage(*storage.unsafeGetStorageImpl(), bytes);
  }
};

void throw_as_torch_error(gpu::ErrorKind kind, const std::string& message) {
  switch (kind) {
    case gpu::ErrorKind::Value:
      C10_THROW_ERROR(ValueError, message);
    case gpu::ErrorKind::Fault:
      // Not IndexError, which Python would take for the end of whatever it is iterating over.
      throw c10::AcceleratorError({__func__, __FILE__, __LINE__}, 0, message);
    case gpu::ErrorKind::OutOfMemory:
      C10_THROW_ERROR(OutOfMemoryError, message);
    case gpu::ErrorKind::NotImplemented:
      C10_THROW_ERROR(NotImplementedError, message);
    default:
      C10_THROW_ERROR(Error, message);
  }
}

[[maybe_unused]] const bool kIsRegistered = [] {
  gpu::set_thrower(throw_as_torch_error);
  c10::register_privateuse1_backend("hekla");
  c10::SetAllocator(c10::DeviceType::PrivateUse1, device_allocator());
  at::RegisterPrivateUse1HooksInterface(std::make_unique<Hooks>().release());
  // This starts nothing. Until it is called, PyTorch says that no tensor is pinned.
  at::globalContext().lazyInitDevice(c10::DeviceType::PrivateUse1);
  return true;
}();

}  // namespace
}  // namespace hekla::aten
