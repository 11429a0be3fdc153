// What is known of drivers that they do not report, and that no quick check would show.
#pragma once

#include "gpu/vulkan/driver_facts.h"

namespace hekla::gpu {

void apply_driver_faults(const VkPhysicalDeviceVulkan12Properties& driver, DriverFacts& adapter);

// The part of MoltenVK's row that is about translation to Metal, and that emulation shares.
void allow_for_metal(DriverFacts& adapter);

}  // namespace hekla::gpu
