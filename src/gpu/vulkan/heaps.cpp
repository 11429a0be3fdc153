#include "gpu/vulkan/heaps.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace hekla::gpu {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryPropertyFlags kMapped =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kUnified = kLocal | kMapped | kCached;

bool has_all(const VkMemoryType& type, VkMemoryPropertyFlags wanted) {
  return (type.propertyFlags & wanted) == wanted;
}

}  // namespace

Heaps::Heaps(const Instance& instance, VkPhysicalDevice device, DeviceKind kind, bool has_budget)
    : keeps_to_budget(has_budget), instance_(&instance), device_(device), has_budget_(has_budget) {
  VkPhysicalDeviceMemoryProperties2 properties{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  instance.vkGetPhysicalDeviceMemoryProperties2(device, &properties);
  memory_ = properties.memoryProperties;
  for_tensors_.resize(memory_.memoryHeapCount);
  std::iota(for_tensors_.begin(), for_tensors_.end(), 0);
  std::ranges::sort(for_tensors_, std::greater(), [&](uint32_t index) {
    const VkMemoryHeap& heap = memory_.memoryHeaps[index];
    return std::pair(heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT, heap.size);
  });
  // All of an integrated GPU's heaps are the same memory. A card's others lie across the bus.
  if (kind != DeviceKind::Integrated) for_tensors_.resize(1);

  // An integrated GPU without such a type has a heap that is set aside, or is slow to read.
  is_unified =
      (kind == DeviceKind::Integrated || kind == DeviceKind::Software) &&
      std::ranges::any_of(std::span(memory_.memoryTypes, memory_.memoryTypeCount),
                          [&](const VkMemoryType& type) {
                            return type.heapIndex == for_tensors_[0] && has_all(type, kUnified);
                          });
}

uint64_t Heaps::total() const {
  uint64_t sum = 0;
  for (const uint32_t heap : for_tensors_) sum += memory_.memoryHeaps[heap].size;
  return sum;
}

uint64_t Heaps::room() const {
  const std::vector<uint64_t> by_heap = rooms();
  uint64_t sum = 0;
  for (const uint32_t heap : for_tensors_) sum += by_heap[heap];
  return sum;
}

std::vector<uint64_t> Heaps::rooms() const {
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 properties{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, &budget};
  if (has_budget_) instance_->vkGetPhysicalDeviceMemoryProperties2(device_, &properties);
  std::vector<uint64_t> by_heap;
  for (uint32_t heap = 0; heap < memory_.memoryHeapCount; ++heap) {
    const uint64_t allowed = has_budget_ ? budget.heapBudget[heap] : memory_.memoryHeaps[heap].size;
    by_heap.push_back(allowed - std::min(allowed, budget.heapUsage[heap]));
  }
  return by_heap;
}

std::vector<uint32_t> Heaps::types_for(MemoryKind kind, uint64_t bytes, uint32_t allowed) const {
  constexpr uint32_t kAnyHeap = UINT32_MAX;
  std::vector<uint32_t> types;
  const auto add_first = [&](VkMemoryPropertyFlags wanted, uint32_t heap) {
    for (uint32_t index = 0; index < memory_.memoryTypeCount; ++index) {
      const VkMemoryType& type = memory_.memoryTypes[index];
      if (((allowed >> index) & 1U) != 0 && has_all(type, wanted) &&
          (heap == kAnyHeap || type.heapIndex == heap)) {
        types.push_back(index);
        return true;
      }
    }
    return false;
  };
  if (kind != MemoryKind::Device) {
    add_first(kMapped | (kind == MemoryKind::Host ? kCached : kLocal), kAnyHeap);
    add_first(kMapped, kAnyHeap);
    return types;
  }
  // Beyond its budget a driver may still say yes, and then page or evict other programs.
  const std::vector<uint64_t> by_heap = rooms();
  for (const uint32_t heap : for_tensors_) {
    if (keeps_to_budget && by_heap[heap] < bytes) continue;
    if (!add_first(is_unified ? kUnified : kLocal, heap)) add_first(0, heap);
  }
  return types;
}

bool Heaps::is_mapped(MemoryKind kind, uint32_t type) const {
  return kind != MemoryKind::Device || (is_unified && has_all(memory_.memoryTypes[type], kUnified));
}

}  // namespace hekla::gpu
