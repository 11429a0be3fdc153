#include "gpu/vulkan/driver_faults.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace hekla::gpu {

void allow_for_metal(DriverFacts& adapter) {
  Capabilities& device = adapter.capabilities;
  // SPIRV-Cross refuses to compute with the elements of a matrix, and drops requests to unroll.
  device.matrix_elements = false;
  device.ignores_unrolling = true;
  // MoltenVK offers them, and Metal has none.
  adapter.has_wide_shuffles = false;
  // Each new encoder declares every buffer.
  adapter.wants_few_buffers = true;
}

void apply_driver_faults(const VkPhysicalDeviceVulkan12Properties& driver, DriverFacts& adapter) {
  Capabilities& device = adapter.capabilities;
  switch (driver.driverID) {
    case VK_DRIVER_ID_NVIDIA_PROPRIETARY:
      // It reports a cap of 4 GiB on one allocation, and grants any size that fits.
      device.largest_allocation = adapter.largest_piece = INT64_MAX;
      break;
    case VK_DRIVER_ID_MOLTENVK:
      allow_for_metal(adapter);
      // A marked operation becomes a call that is never optimised. None needs a mark, since a
      // kernel that keeps NaN is compiled without fast maths. Calibration checks that.
      device.regroups_arithmetic = false;
      // Dispatches share a serial encoder, which a barrier would end. That is checked too.
      device.orders_dispatches = true;
      // The heap is all of RAM, and only the budget says what Metal allows.
      device.total_memory = std::min(device.total_memory, adapter.heaps.room());
      break;
    case VK_DRIVER_ID_AMD_PROPRIETARY:
    case VK_DRIVER_ID_AMD_OPEN_SOURCE:
      // They offer matrices on cards that have no matrix units.
      adapter.doubts_matrices = true;
      break;
    case VK_DRIVER_ID_INTEL_PROPRIETARY_WINDOWS:
    case VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA:
      // They are slow before Xe2, which is the first without subgroups of 8.
      adapter.doubts_matrices = adapter.smallest_subgroup == 8;
      break;
    case VK_DRIVER_ID_MESA_LLVMPIPE: {
      // lavapipe 22 has a loop limit and 26 has none. For those between, kernels check at run time.
      const char* version = std::strpbrk(driver.driverInfo, "0123456789");
      device.truncates_loops = version == nullptr || std::strtol(version, nullptr, 10) < 26;
      device.rounds_division = true;
      adapter.doubts_matrices = true;
      // It loads a row for each lane, and so overruns its 8x8 matrices with more than eight.
      if (device.subgroup_size > 8) device.float16_matrix = device.bfloat16_matrix = {};
      // It reports any width that it is asked for, and runs at most 16 lanes.
      if (device.subgroup_size > 16) {
        adapter.missing +=
            "subgroups as wide as it reports (lower LP_NATIVE_VECTOR_WIDTH to 512), ";
      }
      break;
    }
    default:
      break;
  }
}

}  // namespace hekla::gpu
