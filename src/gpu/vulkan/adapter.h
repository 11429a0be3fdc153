// A physical device: what it offers, and how to ask for that. Private to gpu/.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpu/compiler/spirv_passes.h"
#include "gpu/support/capabilities.h"
#include "gpu/vulkan/heaps.h"
#include "gpu/vulkan/vulkan.h"

namespace hekla::gpu {

class Adapter {
 public:
  Adapter(const Instance& instance, VkPhysicalDevice handle);

  // Opens the device with its queues and every feature that `capabilities` claims.
  [[nodiscard]] VkDevice open() const;

  // `capabilities` for each size of subgroup that is worth trying, smallest first.
  [[nodiscard]] std::vector<Capabilities> offers() const;

  const Instance* instance;
  VkPhysicalDevice handle;
  Capabilities capabilities;   // As the driver reports them. Nothing is checked or measured.
  std::string missing;         // The required features that it lacks; empty when it is usable.
  std::string uuid;            // In hexadecimal, without dashes.
  std::string cache_identity;  // Changes whenever compiled pipelines stop being valid.
  Heaps heaps;
  uint64_t largest_piece = 0;  // Of memory. A larger buffer is bound to several.
  bool wants_few_buffers = false;
  bool has_wide_shuffles = true;  // Of 64 bits.
  bool doubts_matrices = false;   // They may be slower than plain arithmetic.
  uint32_t queue_family = 0;
  std::optional<uint32_t> sparse_family;  // Set if buffers may be larger than a piece.
  uint32_t push_constant_bytes = 0;  // Vulkan guarantees 128. Longer parameters go in a buffer.
  bool pins_subgroup_size = false;
  int smallest_subgroup = 0;
  int largest_subgroup = 0;
  std::vector<FloatMode> float_modes;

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
