// Where a device's kernels and tuning results have come from in this process.
#pragma once

#include <atomic>
#include <cstdint>

namespace hekla::gpu {

struct CacheStatistics {
  std::atomic<int64_t> compiled_kernels;
  std::atomic<int64_t> loaded_kernels;
  std::atomic<int64_t> preloaded_kernels;
  std::atomic<int64_t> measured_choices;
  std::atomic<int64_t> loaded_choices;
};

}  // namespace hekla::gpu
