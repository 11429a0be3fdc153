// What a profile holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace hekla::gpu {

struct KernelTime {
  // What `kernel` is for the commands that are no kernels.
  static constexpr const char* kCopy = "copy";
  static constexpr const char* kReplay = "replay";

  const char* operator_name;
  std::string kernel;
  uint64_t tag = 0;
  uint64_t bytes = 0;
  double operations = 0;
  double milliseconds = 0;
  int64_t start_nanoseconds = 0;  // On the system clock.
};

// A moment on both the device's clock and the system's, and the count of commands timed by then.
struct ProfileMark {
  uint32_t slot;
  int64_t host_nanoseconds;
  size_t commands;
};

}  // namespace hekla::gpu
