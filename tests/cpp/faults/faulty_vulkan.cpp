// The counters are relaxed atomics. A lock would order the callers' threads, and so hide their
// races from ThreadSanitizer.
#include "faulty_vulkan.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <type_traits>

namespace {

template <class T>
class Relaxed {
 public:
  constexpr explicit Relaxed(T value = {}) : value_(value) {}
  [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
  void set(T value) { value_.store(value, std::memory_order_relaxed); }
  // Returns the value before.
  T add(T change) { return value_.fetch_add(change, std::memory_order_relaxed); }

 private:
  std::atomic<T> value_;
};

// With the change that each makes to the number of live objects.
#define FUNCTIONS(F)                           \
  F(vkAllocateCommandBuffers, 0)               \
  F(vkAllocateMemory, +1)                      \
  F(vkBeginCommandBuffer, 0)                   \
  F(vkBindBufferMemory, 0)                     \
  F(vkCmdCopyBuffer, 0)                        \
  F(vkCmdDispatch, 0)                          \
  F(vkCmdPipelineBarrier, 0)                   \
  F(vkCreateBuffer, +1)                        \
  F(vkCreateCommandPool, +1)                   \
  F(vkCreateComputePipelines, +1)              \
  F(vkCreateDevice, +1)                        \
  F(vkCreateInstance, +1)                      \
  F(vkCreatePipelineCache, +1)                 \
  F(vkCreatePipelineLayout, +1)                \
  F(vkCreateQueryPool, +1)                     \
  F(vkCreateSemaphore, +1)                     \
  F(vkCreateShaderModule, +1)                  \
  F(vkDestroyBuffer, -1)                       \
  F(vkDestroyCommandPool, -1)                  \
  F(vkDestroyDevice, -1)                       \
  F(vkDestroyInstance, -1)                     \
  F(vkDestroyPipeline, -1)                     \
  F(vkDestroyPipelineCache, -1)                \
  F(vkDestroyPipelineLayout, -1)               \
  F(vkDestroyQueryPool, -1)                    \
  F(vkDestroySemaphore, -1)                    \
  F(vkDestroyShaderModule, -1)                 \
  F(vkEndCommandBuffer, 0)                     \
  F(vkEnumerateDeviceExtensionProperties, 0)   \
  F(vkEnumerateInstanceExtensionProperties, 0) \
  F(vkEnumeratePhysicalDevices, 0)             \
  F(vkFreeMemory, -1)                          \
  F(vkGetBufferMemoryRequirements, 0)          \
  F(vkGetPhysicalDeviceMemoryProperties2, 0)   \
  F(vkGetPhysicalDeviceProperties, 0)          \
  F(vkGetPhysicalDeviceProperties2, 0)         \
  F(vkGetPipelineCacheData, 0)                 \
  F(vkGetQueryPoolResults, 0)                  \
  F(vkGetSemaphoreCounterValue, 0)             \
  F(vkMapMemory, 0)                            \
  F(vkQueueSubmit, 0)                          \
  F(vkResetCommandPool, 0)                     \
  F(vkWaitSemaphores, 0)

#define AS_ID(name, change) name,
enum class Id : int32_t { FUNCTIONS(AS_ID) Count };

struct State {
  Relaxed<PFN_vkVoidFunction> real;
  Relaxed<int64_t> calls;
};
std::array<State, static_cast<size_t>(Id::Count)> states;
State& state_of(Id id) { return states[static_cast<size_t>(id)]; }

Relaxed<Id> failing{Id::Count};
Relaxed<int64_t> to_skip, to_fail, failures, live_objects;
Relaxed<VkResult> failure;
Relaxed<Health> health;
Relaxed<int32_t> posed_type{-1};
Relaxed<uint32_t> added_version;
Relaxed<uint64_t> allocation_cap, buffer_cap;
Relaxed<bool> refuses_matrices;
Relaxed<VkInstance> last_instance;
Relaxed<PFN_vkQueueWaitIdle> wait_idle;

// A lost device runs nothing, so the real one must be idle before a loss is reported.
std::mutex queue_mutex;
VkQueue busy_queue = VK_NULL_HANDLE;

void drain() {
  const std::scoped_lock lock(queue_mutex);
  if (busy_queue != VK_NULL_HANDLE) wait_idle.get()(busy_queue);
  busy_queue = VK_NULL_HANDLE;
}

bool must_fail(Id id) {
  if (failing.get() != id || to_skip.add(-1) > 0 || to_fail.add(-1) <= 0) return false;
  failures.add(1);
  if (failure.get() == VK_ERROR_DEVICE_LOST) drain();
  return true;
}

void pose(VkPhysicalDeviceProperties& properties) {
  if (posed_type.get() >= 0) {
    properties.deviceType = static_cast<VkPhysicalDeviceType>(posed_type.get());
  }
  properties.driverVersion += added_version.get();
}

template <class Link>
Link* find_link(const void* chain, VkStructureType type) {
  const auto* link = static_cast<const VkBaseOutStructure*>(chain);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<Link*>(const_cast<VkBaseOutStructure*>(link));  // NOLINT(*-const-cast)
}

void pose(VkPhysicalDeviceProperties2& properties) {
  pose(properties.properties);
  auto* memory = find_link<VkPhysicalDeviceVulkan11Properties>(
      &properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  if (memory != nullptr && allocation_cap.get() != 0)
    memory->maxMemoryAllocationSize = allocation_cap.get();
  auto* buffers = find_link<VkPhysicalDeviceMaintenance4Properties>(
      &properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
  if (buffers != nullptr && buffer_cap.get() != 0) buffers->maxBufferSize = buffer_cap.get();
}

// Type n stands in heap n. Memory is counted as used once it has been allocated, even if it is
// freed.
struct PosedHeaps {
  [[nodiscard]] bool are_on() const { return sizes[0].get() != 0; }

  void describe(VkPhysicalDeviceMemoryProperties2& properties) {
    VkPhysicalDeviceMemoryProperties& memory = properties.memoryProperties;
    constexpr VkMemoryPropertyFlags kHost =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const auto types = std::span(memory.memoryTypes, memory.memoryTypeCount);
    real_type.set(static_cast<uint32_t>(
        std::ranges::find_if(
            types, [](const VkMemoryType& type) { return (type.propertyFlags & kHost) == kHost; }) -
        types.begin()));
    memory = {2,
              {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0}, {kHost, 1}},
              2,
              {{sizes[0].get(), VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {sizes[1].get(), 0}}};
    auto* budget = find_link<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(
        &properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
    for (size_t heap = 0; budget != nullptr && heap < sizes.size(); ++heap) {
      budget->heapBudget[heap] = sizes[heap].get() / 2;
      budget->heapUsage[heap] = used[heap].get();
    }
  }

  VkMemoryAllocateInfo charge(VkMemoryAllocateInfo request) {
    used.at(request.memoryTypeIndex).add(request.allocationSize);
    request.memoryTypeIndex = real_type.get();
    return request;
  }

  std::array<Relaxed<uint64_t>, 2> sizes{Relaxed<uint64_t>(), Relaxed<uint64_t>()};
  std::array<Relaxed<uint64_t>, 2> used{Relaxed<uint64_t>(), Relaxed<uint64_t>()};
  Relaxed<uint32_t> real_type;
} heaps;

bool is_refused(const VkShaderModuleCreateInfo& module) {
  const std::string_view code(reinterpret_cast<const char*>(module.pCode), module.codeSize);
  return refuses_matrices.get() &&
         code.find("SPV_KHR_cooperative_matrix") != std::string_view::npos;
}

// Named by its contents, and renamed into place, since several processes may hand over the same.
void keep_module(const VkShaderModuleCreateInfo& module) {
  static const char* const kFolder = std::getenv("FAULTY_VULKAN_MODULES");
  if (kFolder == nullptr) return;
  const std::string_view code(reinterpret_cast<const char*>(module.pCode), module.codeSize);
  const auto path =
      std::filesystem::path(kFolder) / std::to_string(std::hash<std::string_view>()(code));
  const std::string draft = path.string() + "." + std::to_string(getpid());
  std::ofstream(draft, std::ios::binary) << code;
  std::error_code lost_to_another_thread;
  std::filesystem::rename(draft, path.string() + ".spv", lost_to_another_thread);
}

// What a sick device answers in place of the real one.
template <Id id, class... Arguments>
VkResult answer_when_sick(Health sickness, Arguments... arguments) {
  if (sickness != Health::Stalled) drain();
  if (sickness == Health::Lost) return VK_ERROR_DEVICE_LOST;
  const auto last = std::get<sizeof...(arguments) - 1>(std::tuple(arguments...));
  if constexpr (id == Id::vkGetSemaphoreCounterValue) {
    *last = sickness == Health::Stalled ? 0 : UINT64_MAX;
  } else if constexpr (id == Id::vkWaitSemaphores) {
    if (sickness != Health::Stalled) return VK_SUCCESS;
    std::this_thread::sleep_for(std::chrono::nanoseconds(last));
    return VK_TIMEOUT;
  }
  return VK_SUCCESS;
}

template <Id id, int change, class Function>
struct Hook;

template <Id id, int change, class Result, class... Arguments>
struct Hook<id, change, Result(VKAPI_PTR*)(Arguments...)> {
  static constexpr bool kCanFail = std::is_same_v<Result, VkResult>;

  static Result VKAPI_CALL call(Arguments... arguments) {
    state_of(id).calls.add(1);
    const auto real = reinterpret_cast<Result(VKAPI_PTR*)(Arguments...)>(state_of(id).real.get());
    std::tuple all(arguments...);
    if constexpr (kCanFail) {
      if (must_fail(id)) return failure.get();
      const Health now = health.get();
      std::unique_lock lock(queue_mutex, std::defer_lock);
      if constexpr (id == Id::vkQueueSubmit) {
        if (now > Health::Stalled) return answer_when_sick<id>(now, arguments...);
        lock.lock();
        busy_queue = std::get<0>(all);
      } else if constexpr (id == Id::vkGetSemaphoreCounterValue || id == Id::vkWaitSemaphores) {
        if (now != Health::Good) return answer_when_sick<id>(now, arguments...);
      }
      [[maybe_unused]] VkMemoryAllocateInfo request{};
      if constexpr (id == Id::vkCreateShaderModule) {
        if (is_refused(*std::get<1>(all))) return VK_ERROR_UNKNOWN;
        keep_module(*std::get<1>(all));
      } else if constexpr (id == Id::vkAllocateMemory) {
        if (heaps.are_on()) std::get<1>(all) = &(request = heaps.charge(*std::get<1>(all)));
      }
      const VkResult result = std::apply(real, all);
      if (result < VK_SUCCESS) return result;
      live_objects.add(change);
      if constexpr (id == Id::vkCreateInstance) last_instance.set(*std::get<2>(all));
      return result;
    } else {
      if constexpr (id == Id::vkDestroyDevice) drain();
      real(arguments...);
      live_objects.add(change);
      if constexpr (id == Id::vkGetPhysicalDeviceProperties) pose(*std::get<1>(all));
      if constexpr (id == Id::vkGetPhysicalDeviceProperties2) pose(*std::get<1>(all));
      if constexpr (id == Id::vkGetPhysicalDeviceMemoryProperties2) {
        if (heaps.are_on()) heaps.describe(*std::get<1>(all));
      } else if constexpr (id == Id::vkGetBufferMemoryRequirements) {
        if (heaps.are_on()) std::get<2>(all)->memoryTypeBits = 3;
      }
    }
  }
};

struct Entry {
  std::string_view name;
  Id id;
  PFN_vkVoidFunction hook;
  bool can_fail;
};

#define AS_ENTRY(name, change)                                                           \
  Entry{#name, Id::name,                                                                 \
        reinterpret_cast<PFN_vkVoidFunction>(&Hook<Id::name, change, PFN_##name>::call), \
        Hook<Id::name, change, PFN_##name>::kCanFail},
const std::array kEntries{FUNCTIONS(AS_ENTRY)};

Id id_of(std::string_view name) {
  const auto* entry = std::ranges::find(kEntries, name, &Entry::name);
  if (entry == kEntries.end()) throw std::invalid_argument(std::string(name) + " is not hooked");
  return entry->id;
}

// The loader's own entry points, which serve every instance and device.
PFN_vkVoidFunction look_up(VkInstance instance, const char* name) {
  static const auto kLoader = [] {
    void* library = dlopen(LOADER_PATH, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) library = dlopen(LOADER_NAME, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw std::runtime_error("There is no Vulkan loader");
    return reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(library, "vkGetInstanceProcAddr"));
  }();
  const PFN_vkVoidFunction real = kLoader(instance, name);
  const auto* entry = std::ranges::find(kEntries, name, &Entry::name);
  if (real == nullptr || entry == kEntries.end()) return real;
  state_of(entry->id).real.set(real);
  return entry->hook;
}

PFN_vkVoidFunction VKAPI_CALL look_up_for_device(VkDevice /*device*/, const char* name) {
  wait_idle.set(
      reinterpret_cast<PFN_vkQueueWaitIdle>(look_up(last_instance.get(), "vkQueueWaitIdle")));
  return look_up(last_instance.get(), name);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] PFN_vkVoidFunction VKAPI_CALL
vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  if (std::string_view(name) != "vkGetDeviceProcAddr") return look_up(instance, name);
  return reinterpret_cast<PFN_vkVoidFunction>(&look_up_for_device);
}

const char* faulty_function(int32_t index) {
  for (const Entry& entry : kEntries) {
    if (entry.can_fail && index-- == 0) return entry.name.data();
  }
  return nullptr;
}

int64_t faulty_calls(const char* function) { return state_of(id_of(function)).calls.get(); }

void faulty_fail(const char* function, int64_t skipped, int64_t count, VkResult result) {
  faulty_mend();
  failures.set(0);
  to_skip.set(skipped);
  to_fail.set(count);
  failure.set(result);
  failing.set(id_of(function));
}

int64_t faulty_mend() {
  failing.set(Id::Count);
  return failures.get();
}

void faulty_set_health(Health value) {
  if (health.get() != Health::Good) drain();
  health.set(value);
}

void faulty_pose(int32_t device_type, uint32_t added_to_driver_version) {
  posed_type.set(device_type);
  added_version.set(added_to_driver_version);
}

void faulty_cap_sizes(uint64_t of_allocation, uint64_t of_buffer) {
  allocation_cap.set(of_allocation);
  buffer_cap.set(of_buffer);
}

void faulty_pose_heaps(uint64_t local, uint64_t other) {
  heaps.sizes[0].set(local);
  heaps.sizes[1].set(other);
  for (Relaxed<uint64_t>& bytes : heaps.used) bytes.set(0);
}

void faulty_refuse_matrices(bool refuses) { refuses_matrices.set(refuses); }

int64_t faulty_live_objects() { return live_objects.get(); }
