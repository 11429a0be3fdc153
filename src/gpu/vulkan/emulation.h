// HEKLA_EMULATE: the device at hand keeps to the features, limits and rules of another's driver.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "gpu/support/settings.h"
#include "gpu/vulkan/driver_facts.h"

namespace hekla::gpu {

void emulate(Emulation emulation, DriverFacts& adapter);

// Raises if that driver would refuse a kernel, or get it wrong. `title` says which kernel that is.
void enforce_rules(Emulation emulation, const Capabilities& device, std::span<const uint32_t> words,
                   const std::string& title);

}  // namespace hekla::gpu
