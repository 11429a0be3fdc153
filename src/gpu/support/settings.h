// The environment variables. No other C++ file reads the environment.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gpu/support/capabilities.h"

namespace hekla::gpu {

enum class FallbackPolicy : uint8_t { Warn, Error, Allow };

enum class Emulation : uint8_t { None, Apple, Amd, Intel };

// What HEKLA_DISABLE can name.
struct Disabled {
  bool float64 = false;
  bool float16 = false;  // The arithmetic; storage is always available.
  bool float_atomics = false;
  bool fma = false;
  bool matrix = false;
  bool matrix_elements = false;
  bool half_pairs = false;
  bool subgroup_arithmetic = false;
  bool fusion = false;
  bool barrier_elision = false;
  bool index32 = false;
  bool long_dispatches = false;
  bool background = false;
  bool unified_memory = false;
};

struct Settings {
  std::optional<std::vector<int>> visible_devices;
  // The items of CUDA_VISIBLE_DEVICES as `hekla run` found it, in lower case.
  std::vector<std::string> granted_devices;
  FallbackPolicy fallback = FallbackPolicy::Warn;
  std::optional<uint64_t> memory_limit;
  Disabled disabled;
  Emulation emulation = Emulation::None;
  std::optional<Rates> rates;
  bool synchronous = false;
  bool labels = false;
  bool software_matrix = false;
  bool gpu_tiles = false;
  std::filesystem::path cache_folder;   // Empty when the platform names none.
  std::filesystem::path kernel_folder;  // Empty for the embedded kernels.
  uint64_t cache_limit = 0;
  // Where to look for Vulkan. Each may be empty.
  std::filesystem::path vulkan_library, vulkan_sdk, homebrew, home;
  bool are_drivers_named = false;  // The loader has been told which to use.
};

// Read once, on first use. Raises for a bad value, listing the good ones.
const Settings& settings();

[[noreturn]] void reject_setting(const char* name, const std::string& value,
                                 const std::string& expected);

}  // namespace hekla::gpu
