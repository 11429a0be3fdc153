// Finds the Vulkan library with the best device. Private to gpu/.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "gpu/support/platform.h"
#include "gpu/support/settings.h"

namespace hekla::gpu {

class Instance;

// Where the running code is installed. Each may be empty.
struct Installation {
  std::filesystem::path hekla;    // Hekla's library. A wheel for macOS has MoltenVK beside it.
  std::filesystem::path program;  // Usually Python, which may be in a conda environment.
};

// The loaders and then the drivers to try, likeliest first. A bare name is left to the system's own
// search.
std::vector<std::filesystem::path> vulkan_libraries(System system, const Settings& settings,
                                                    const Installation& installation = {
                                                        this_library(), this_program()});

// The first of `libraries` with a GPU that Hekla can use, or else the first with such a software
// device. Failing that, the one that can best say what is missing. There must be at least one.
std::unique_ptr<Instance> open_best_library(const std::vector<std::filesystem::path>& libraries);

}  // namespace hekla::gpu
