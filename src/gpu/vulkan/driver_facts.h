// What a driver says of a physical device, and what else is known of it. Private to gpu/.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gpu/compiler/spirv_passes.h"
#include "gpu/support/capabilities.h"
#include "gpu/vulkan/heaps.h"

namespace hekla::gpu {

struct DriverFacts {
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
};

}  // namespace hekla::gpu
