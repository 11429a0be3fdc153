// Hekla for libtorch programs. Linking to it registers the device.
#pragma once

#include <c10/core/Device.h>
#include <c10/macros/Export.h>

namespace hekla {

// The number of visible devices. It is 0 where there is no Vulkan driver.
C10_EXPORT int device_count();

// The device to give to `to` and to factories. Throws if there is none with this index.
C10_EXPORT c10::Device device(int index = 0);

// Waits for the device's work, and throws what a kernel has reported.
C10_EXPORT void synchronize(int index = 0);

}  // namespace hekla
