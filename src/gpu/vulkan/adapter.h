// A physical device: what it offers, and how to ask for that. Private to gpu/.
#pragma once

#include <string>
#include <vector>

#include "gpu/vulkan/driver_facts.h"
#include "gpu/vulkan/vulkan.h"

namespace hekla::gpu {

class Adapter : public DriverFacts {
 public:
  Adapter(const Instance& instance, VkPhysicalDevice handle);

  // Opens the device with its queues and every feature that `capabilities` claims.
  [[nodiscard]] VkDevice open() const;

  // `capabilities` for each size of subgroup that is worth trying, smallest first.
  [[nodiscard]] std::vector<Capabilities> offers() const;

  const Instance* instance;
  VkPhysicalDevice handle;

 private:
  struct Features;

  [[nodiscard]] bool has(const char* extension) const;
  void query_features(Features& features) const;
  VkPhysicalDeviceVulkan12Properties read_properties();
  void read_float_modes(const VkPhysicalDeviceVulkan12Properties& offered);
  void read_features();
  void read_queues();
  void read_matrix_shapes(bool has_bfloat16);
  void apply_settings();
  [[nodiscard]] Capabilities with_subgroups_of(int size) const;

  std::vector<std::string> extensions_;
  bool has_sparse_binding_ = false;
  int most_threads_ = 0;
  int64_t most_subgroups_ = 0;  // In a workgroup whose subgroups' size is pinned.
};

}  // namespace hekla::gpu
