#include "gpu/context.h"

#include <vector>

#include "gpu/error.h"

namespace hekla::gpu {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryPropertyFlags kMapped =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

// The memory types that can serve, best first.
std::vector<uint32_t> memory_types(const Adapter& adapter, uint32_t allowed, MemoryKind kind) {
  std::vector<uint32_t> types;
  const auto add_first = [&](VkMemoryPropertyFlags wanted) {
    for (uint32_t index = 0; index < adapter.memory.memoryTypeCount; ++index) {
      const VkMemoryType& type = adapter.memory.memoryTypes[index];
      if (((allowed >> index) & 1U) != 0 && (type.propertyFlags & wanted) == wanted &&
          (kind != MemoryKind::Device || type.heapIndex == adapter.device_heap)) {
        types.push_back(index);
        return;
      }
    }
  };
  if (kind == MemoryKind::Device) {
    add_first(adapter.has_unified_memory ? Adapter::kUnified : kLocal);
  } else {
    add_first(kMapped | (kind == MemoryKind::Host ? kCached : kLocal));
    add_first(kMapped);
  }
  return types;
}

}  // namespace

Context::Context(const Adapter& adapter, int index)
    : adapter(adapter), index(index), handle(adapter.open()) {
  load(*adapter.instance, handle);
}

Context::~Context() {
  kept_.clear();
  vkDestroyDevice(handle, nullptr);
}

void Context::keep(std::shared_ptr<void> owner) const {
  const std::scoped_lock lock(mutex_);
  kept_.push_back(std::move(owner));
}

std::unique_ptr<Buffer> Context::try_create_buffer(uint64_t bytes, MemoryKind kind) const {
  if (bytes > adapter.capabilities.largest_allocation) return nullptr;
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = bytes,
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VkBuffer created = VK_NULL_HANDLE;
  const auto is_refused = [&](VkResult result, const char* action) {
    if (!is_out_of_memory(result)) check(result, action);
    return result < VK_SUCCESS;
  };
  if (is_refused(vkCreateBuffer(handle, &info, nullptr, &created), "create a buffer"))
    return nullptr;
  Owned<VkBuffer> owned(handle, created, vkDestroyBuffer);
  auto buffer = std::make_unique<Buffer>(Buffer{.handle = std::move(owned), .bytes = bytes});

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(handle, created, &needs);
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkDeviceMemory memory = VK_NULL_HANDLE;
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  for (const uint32_t type : memory_types(adapter, needs.memoryTypeBits, kind)) {
    const VkMemoryAllocateInfo request{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                       type};
    result = vkAllocateMemory(handle, &request, nullptr, &memory);
    if (!is_out_of_memory(result)) break;
  }
  if (is_refused(result, "allocate memory")) return nullptr;
  buffer->memory = {handle, memory, vkFreeMemory};
  if (is_refused(vkBindBufferMemory(handle, created, memory, 0), "bind memory")) return nullptr;

  const VkBufferDeviceAddressInfo query{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                        .buffer = created};
  buffer->vulkan_address = vkGetBufferDeviceAddress(handle, &query);
  if (buffer->vulkan_address >> kAddressBits != 0) extends_addresses_ = true;
  if (vulkan_address(buffer->vulkan_address) != buffer->vulkan_address) {
    raise(ErrorKind::Runtime, title(), " uses addresses wider than ", kAddressBits,
          " bits, which Hekla does not support.");
  }
  if (kind != MemoryKind::Device || adapter.has_unified_memory) {
    void* mapped = nullptr;
    result = vkMapMemory(handle, memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    if (is_refused(result, "map memory")) return nullptr;
    buffer->mapped = static_cast<std::byte*>(mapped);
  }
  return buffer;
}

std::unique_ptr<Buffer> Context::create_buffer(uint64_t bytes, MemoryKind kind) const {
  auto buffer = try_create_buffer(bytes, kind);
  if (!buffer) {
    raise(ErrorKind::OutOfMemory, title(), " cannot allocate ", format_bytes(bytes),
          " of pinned host memory. Free some pinned tensors, or do not pin this one.");
  }
  return buffer;
}

void Context::lose(VkResult cause) const {
  VkResult first = VK_SUCCESS;
  if (loss_.compare_exchange_strong(first, cause)) first = cause;
  const std::string recent = history.unfinished();
  raise(ErrorKind::Runtime, current_operator(), ": the device ", title(), " was lost (error ",
        static_cast<int>(first), "): ",
        is_out_of_memory(first)
            ? "its driver ran out of memory and dropped work that had been recorded. "
            : "its driver gave up, as after a kernel that runs too long or uses a bad address. ",
        recent.empty() ? "" : join("The recent kernels, oldest first, are from ", recent, ". "),
        "Its tensors are gone, but those on the host can still be saved. Restart the program, "
        "with HEKLA_SYNC=1 to find the operator.");
}

std::string Context::title() const {
  return join("hekla:", index, " (", adapter.capabilities.name, ")");
}

}  // namespace hekla::gpu
