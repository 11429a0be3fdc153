// Slots for the device's clock readings. Private to gpu/.
#pragma once

#include <vector>

#include "gpu/vulkan/context.h"

namespace hekla::gpu {

// Not thread-safe.
class Timestamps {
 public:
  explicit Timestamps(const Context& context) : context_(context) {}

  // After this, the next `count` calls of `record` cannot fail.
  void reserve(size_t count);
  // Records a reading that is taken once all earlier commands have finished, and returns its slot.
  uint32_t record(VkCommandBuffer commands);
  // The batch that holds the reading must have finished.
  [[nodiscard]] double milliseconds_between(uint32_t first, uint32_t second) const;
  void release(uint32_t slot) { free_slots_.push_back(slot); }

 private:
  [[nodiscard]] uint64_t read(uint32_t slot) const;

  const Context& context_;
  std::vector<Owned<VkQueryPool>> pools_;
  std::vector<uint32_t> free_slots_;
};

}  // namespace hekla::gpu
