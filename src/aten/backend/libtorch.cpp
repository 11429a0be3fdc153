// What hekla/hekla.h offers to programs in C++.
#include "gpu/device.h"
#include "hekla/hekla.h"

namespace hekla {

int device_count() { return gpu::device_count(); }

c10::Device device(int index) {
  gpu::capabilities_of(index);
  return {c10::kPrivateUse1, static_cast<c10::DeviceIndex>(index)};
}

void synchronize(int index) { gpu::device(index).stream().synchronize(); }

}  // namespace hekla
