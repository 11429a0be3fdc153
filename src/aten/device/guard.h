// This thread's current device.
#pragma once

#include <c10/core/Device.h>

namespace hekla::aten {

c10::DeviceIndex current_device();
// Raises for an unknown index.
void set_current_device(c10::DeviceIndex index);

// Makes a device current while it lives. A negative index changes nothing.
class CurrentDevice {
 public:
  explicit CurrentDevice(c10::DeviceIndex index);
  ~CurrentDevice();
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;

 private:
  c10::DeviceIndex outer_;
};

// Zero also when Vulkan cannot start: PyTorch asks from places that must not throw.
c10::DeviceIndex device_count() noexcept;

}  // namespace hekla::aten
