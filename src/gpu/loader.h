// Where the Vulkan library may be. Private to gpu/.
#pragma once

#include <filesystem>
#include <vector>

#include "gpu/platform.h"
#include "gpu/settings.h"

namespace hekla::gpu {

// The libraries to try, best first. A bare name is left to the system's own search.
std::vector<std::filesystem::path> vulkan_libraries(System system, const Settings& settings);

}  // namespace hekla::gpu
