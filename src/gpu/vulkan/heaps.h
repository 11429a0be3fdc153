// A device's heaps of memory, and how much of them Hekla may take. Private to gpu/.
#pragma once

#include <cstdint>
#include <vector>

#include "gpu/support/capabilities.h"
#include "gpu/vulkan/vulkan.h"

namespace hekla::gpu {

enum class MemoryKind : uint8_t {
  Device,
  Host,        // Cached, so that the host can read it quickly.
  Parameters,  // Written once by the host, read by kernels: mapped video memory where there is any.
};

class Heaps {
 public:
  Heaps() = default;
  Heaps(const Instance& instance, VkPhysicalDevice device, DeviceKind kind, bool has_budget);

  // Of the heaps that hold tensors.
  [[nodiscard]] uint64_t total() const;
  // What the driver would still let this process add to them.
  [[nodiscard]] uint64_t room() const;

  // The types among `allowed` that can serve, best first.
  [[nodiscard]] std::vector<uint32_t> types_for(MemoryKind kind, uint64_t bytes,
                                                uint32_t allowed) const;
  [[nodiscard]] bool is_mapped(MemoryKind kind, uint32_t type) const;

  bool is_unified = false;  // Tensors live in memory that the host can map and read quickly.
  bool keeps_to_budget = false;

 private:
  [[nodiscard]] std::vector<uint64_t> rooms() const;

  const Instance* instance_ = nullptr;
  VkPhysicalDevice device_ = VK_NULL_HANDLE;
  VkPhysicalDeviceMemoryProperties memory_{};
  std::vector<uint32_t> for_tensors_;  // Best first.
  bool has_budget_ = false;
};

}  // namespace hekla::gpu
