// VK_VALVE_shader_mixed_float_dot_product, which is newer than the headers that most systems have.
#pragma once

#include <vulkan/vulkan_core.h>

namespace hekla::gpu {

inline constexpr const char* kMixedDots = "VK_VALVE_shader_mixed_float_dot_product";

struct MixedDotFeatures {
  VkStructureType sType = static_cast<VkStructureType>(1000673000);
  void* pNext = nullptr;
  VkBool32 float16_into_float32 = VK_FALSE;
  VkBool32 float16_into_float16 = VK_FALSE;
  VkBool32 bfloat16 = VK_FALSE;
  VkBool32 float8_into_float32 = VK_FALSE;
};

}  // namespace hekla::gpu
