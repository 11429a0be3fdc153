// The Vulkan entry points, loaded at run time, and ownership of Vulkan handles. Private to gpu/.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <filesystem>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#define HEKLA_INSTANCE_FUNCTIONS(F)       \
  F(vkCreateDevice)                       \
  F(vkDestroyInstance)                    \
  F(vkEnumerateDeviceExtensionProperties) \
  F(vkEnumeratePhysicalDevices)           \
  F(vkGetDeviceProcAddr)                  \
  F(vkGetPhysicalDeviceFeatures2)         \
  F(vkGetPhysicalDeviceMemoryProperties2) \
  F(vkGetPhysicalDeviceProperties)        \
  F(vkGetPhysicalDeviceProperties2)       \
  F(vkGetPhysicalDeviceQueueFamilyProperties)

#define HEKLA_DEVICE_FUNCTIONS(F)  \
  F(vkAllocateCommandBuffers)      \
  F(vkAllocateMemory)              \
  F(vkBeginCommandBuffer)          \
  F(vkBindBufferMemory)            \
  F(vkCmdBindPipeline)             \
  F(vkCmdCopyBuffer)               \
  F(vkCmdDispatch)                 \
  F(vkCmdPipelineBarrier)          \
  F(vkCmdPushConstants)            \
  F(vkCmdResetQueryPool)           \
  F(vkCmdWriteTimestamp)           \
  F(vkCreateBuffer)                \
  F(vkCreateCommandPool)           \
  F(vkCreateComputePipelines)      \
  F(vkCreatePipelineCache)         \
  F(vkCreatePipelineLayout)        \
  F(vkCreateQueryPool)             \
  F(vkCreateSemaphore)             \
  F(vkCreateShaderModule)          \
  F(vkDestroyBuffer)               \
  F(vkDestroyCommandPool)          \
  F(vkDestroyDevice)               \
  F(vkDestroyPipeline)             \
  F(vkDestroyPipelineCache)        \
  F(vkDestroyPipelineLayout)       \
  F(vkDestroyQueryPool)            \
  F(vkDestroySemaphore)            \
  F(vkDestroyShaderModule)         \
  F(vkEndCommandBuffer)            \
  F(vkFreeMemory)                  \
  F(vkGetBufferDeviceAddress)      \
  F(vkGetBufferMemoryRequirements) \
  F(vkGetDeviceQueue)              \
  F(vkGetPipelineCacheData)        \
  F(vkGetQueryPoolResults)         \
  F(vkGetSemaphoreCounterValue)    \
  F(vkMapMemory)                   \
  F(vkQueueBindSparse)             \
  F(vkQueueSubmit)                 \
  F(vkQueueWaitIdle)               \
  F(vkResetCommandPool)            \
  F(vkWaitSemaphores)

// Null unless HEKLA_LABELS is set and the loader has the extension.
#define HEKLA_LABEL_FUNCTIONS(F)  \
  F(vkCmdBeginDebugUtilsLabelEXT) \
  F(vkCmdEndDebugUtilsLabelEXT)   \
  F(vkSetDebugUtilsObjectNameEXT)

#define HEKLA_DECLARE_FUNCTION(name) PFN_##name name = nullptr;

namespace hekla::gpu {

// The entry point of a loader, or of a driver that is to serve without one. Null if it is neither.
PFN_vkGetInstanceProcAddr load_vulkan(const std::filesystem::path& library);

// The instance of one such library.
class Instance {
 public:
  // `entry` may be null. Raises only when memory is short.
  explicit Instance(PFN_vkGetInstanceProcAddr entry);
  ~Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  VkInstance handle = VK_NULL_HANDLE;
  PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr;
  HEKLA_INSTANCE_FUNCTIONS(HEKLA_DECLARE_FUNCTION)
  bool has_labels = false;
  std::vector<VkPhysicalDevice> devices;
  std::string problem;  // Why there is no `handle`.

 private:
  // Returns what went wrong, if anything.
  std::string start();
};

struct DeviceFunctions {
  HEKLA_DEVICE_FUNCTIONS(HEKLA_DECLARE_FUNCTION)
  HEKLA_LABEL_FUNCTIONS(HEKLA_DECLARE_FUNCTION)

  void load(const Instance& instance, VkDevice device);

  // For vendors' tools.
  void begin_label(VkCommandBuffer commands, const char* name) const {
    if (vkCmdBeginDebugUtilsLabelEXT == nullptr) return;
    const VkDebugUtilsLabelEXT label{VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, name};
    vkCmdBeginDebugUtilsLabelEXT(commands, &label);
  }
  void end_label(VkCommandBuffer commands) const {
    if (vkCmdEndDebugUtilsLabelEXT != nullptr) vkCmdEndDebugUtilsLabelEXT(commands);
  }
  void name_pipeline(VkDevice device, VkPipeline pipeline, const char* name) const;
};

[[noreturn]] void raise_failure(VkResult result, const char* action);

inline bool is_out_of_memory(VkResult result) {
  return result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY ||
         result == VK_ERROR_TOO_MANY_OBJECTS || result == VK_ERROR_MEMORY_MAP_FAILED;
}

// `action` completes "could not ...". Calls on an open device use Context::check.
inline void check(VkResult result, const char* action) {
  if (result < VK_SUCCESS) raise_failure(result, action);
}

// Runs Vulkan's two-call listing protocol. A lack of memory raises, since it may pass; after any
// other failure the list is empty.
template <class T, class List>
std::vector<T> enumerate(List list, const T& blank = {}) {
  uint32_t count = 0;
  const auto fill = [&](T* items) {
    if constexpr (std::is_void_v<decltype(list(&count, items))>) {
      list(&count, items);
    } else if (const VkResult result = list(&count, items); result < VK_SUCCESS) {
      if (is_out_of_memory(result)) raise_failure(result, "list its devices and extensions");
      count = 0;
    }
  };
  fill(nullptr);
  std::vector<T> items(count, blank);
  if (count > 0) fill(items.data());
  items.resize(count);
  return items;
}

// The one owner of a handle that belongs to a device.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy)
      : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { swap(other); }
  Owned& operator=(Owned&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Owned() {
    if (handle_ != VK_NULL_HANDLE) destroy_(device_, handle_, nullptr);
  }

  [[nodiscard]] Handle get() const { return handle_; }

 private:
  void swap(Owned& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
  }

  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

}  // namespace hekla::gpu
