// A physical device: what it offers, and how to ask for that. Private to gpu/.
#pragma once

#include <string>
#include <vector>

#include "gpu/capabilities.h"
#include "gpu/compiler.h"
#include "gpu/vulkan.h"

namespace hekla::gpu {

class Adapter {
 public:
  static constexpr VkMemoryPropertyFlags kUnified =
      VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
      VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

  Adapter(const Instance& instance, VkPhysicalDevice handle);

  // Opens the device with one queue and every feature that `capabilities` claims.
  [[nodiscard]] VkDevice open() const;

  // The bytes of device memory that the driver would still give this process.
  [[nodiscard]] uint64_t free_memory(uint64_t reserved) const;

  const Instance* instance;
  VkPhysicalDevice handle;
  Capabilities capabilities;
  std::string missing;         // The required features that it lacks; empty when it is usable.
  std::string uuid;            // In hexadecimal, without dashes.
  std::string cache_identity;  // Changes whenever compiled pipelines stop being valid.
  VkPhysicalDeviceMemoryProperties memory{};
  uint32_t device_heap = 0;
  bool has_unified_memory =
      false;  // Tensors live in memory that the host can map and read quickly.
  uint32_t queue_family = 0;
  uint32_t push_constant_bytes = 0;  // Vulkan guarantees 128. Longer parameters go in a buffer.
  bool pins_subgroup_size = false;
  std::vector<FloatMode> float_modes;

 private:
  struct Features;

  [[nodiscard]] bool has(const char* extension) const;
  void query_features(Features& features) const;
  void read_properties();
  void read_features();
  void read_memory();
  void read_queues();
  void read_matrix_shapes(bool has_bfloat16);
  void apply_settings();

  std::vector<std::string> extensions_;
};

}  // namespace hekla::gpu
