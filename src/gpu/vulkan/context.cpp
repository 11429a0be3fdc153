#include "gpu/vulkan/context.h"

#include <algorithm>
#include <vector>

#include "gpu/support/error.h"

namespace hekla::gpu {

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

bool Context::is_granted(VkResult result, const char* action) const {
  if (!is_out_of_memory(result)) check(result, action);
  return result >= VK_SUCCESS;
}

bool Context::add_piece(Buffer& buffer, uint64_t bytes, uint32_t allowed_types,
                        MemoryKind kind) const {
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  for (const uint32_t type : adapter.heaps.types_for(kind, bytes, allowed_types)) {
    const VkMemoryAllocateInfo request{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, bytes, type};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    if (!is_granted(vkAllocateMemory(handle, &request, nullptr, &memory), "allocate memory"))
      continue;
    buffer.pieces.emplace_back(handle, memory, vkFreeMemory);
    if (!adapter.heaps.is_mapped(kind, type) || buffer.bytes > adapter.largest_piece) return true;
    void* mapped = nullptr;
    const VkResult result = vkMapMemory(handle, memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    buffer.mapped = static_cast<std::byte*>(mapped);
    return is_granted(result, "map memory");
  }
  return false;
}

bool Context::bind_pieces(Buffer& buffer, const VkMemoryRequirements& needs) const {
  // Drivers that report a cap may refuse an allocation that is close to it.
  const uint64_t step = adapter.largest_piece / 2 / needs.alignment * needs.alignment;
  std::vector<VkSparseMemoryBind> binds;
  for (uint64_t start = 0; start < needs.size; start += step) {
    const uint64_t bytes = std::min(step, needs.size - start);
    if (!add_piece(buffer, bytes, needs.memoryTypeBits, MemoryKind::Device)) return false;
    binds.push_back({start, bytes, buffer.pieces.back().get()});
  }
  const VkSparseBufferMemoryBindInfo all{buffer.handle.get(), static_cast<uint32_t>(binds.size()),
                                         binds.data()};
  const VkBindSparseInfo info{
      .sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO, .bufferBindCount = 1, .pBufferBinds = &all};
  VkQueue queue = VK_NULL_HANDLE;
  vkGetDeviceQueue(handle, adapter.sparse_family.value_or(0), 0, &queue);
  const std::scoped_lock lock(queue_mutex);
  if (!is_granted(vkQueueBindSparse(queue, 1, &info, VK_NULL_HANDLE), "bind memory")) return false;
  check(vkQueueWaitIdle(queue), "bind memory");
  return true;
}

std::unique_ptr<Buffer> Context::try_create_buffer(uint64_t bytes, MemoryKind kind) const {
  const bool is_sparse = bytes > adapter.largest_piece;
  if (bytes > adapter.capabilities.largest_allocation || (is_sparse && kind != MemoryKind::Device))
    return nullptr;
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .flags = is_sparse ? VkBufferCreateFlags{VK_BUFFER_CREATE_SPARSE_BINDING_BIT} : 0,
      .size = bytes,
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VkBuffer created = VK_NULL_HANDLE;
  if (!is_granted(vkCreateBuffer(handle, &info, nullptr, &created), "create a buffer"))
    return nullptr;
  Owned<VkBuffer> owned(handle, created, vkDestroyBuffer);
  auto buffer = std::make_unique<Buffer>(Buffer{.handle = std::move(owned), .bytes = bytes});

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(handle, created, &needs);
  const bool is_bound =
      is_sparse ? bind_pieces(*buffer, needs)
                : add_piece(*buffer, needs.size, needs.memoryTypeBits, kind) &&
                      is_granted(vkBindBufferMemory(handle, created, buffer->pieces[0].get(), 0),
                                 "bind memory");
  if (!is_bound) return nullptr;

  const VkBufferDeviceAddressInfo query{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                        .buffer = created};
  buffer->vulkan_address = vkGetBufferDeviceAddress(handle, &query);
  if (buffer->vulkan_address >> kAddressBits != 0) extends_addresses_ = true;
  if (vulkan_address(buffer->vulkan_address) != buffer->vulkan_address) {
    raise(ErrorKind::Runtime, title(), " uses addresses wider than ", kAddressBits,
          " bits, which Hekla does not support.");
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
