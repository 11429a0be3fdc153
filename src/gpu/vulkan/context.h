// An open Vulkan device and its buffers. Private to gpu/.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "gpu/support/address.h"
#include "gpu/vulkan/adapter.h"
#include "gpu/vulkan/history.h"
#include "gpu/vulkan/vulkan.h"

namespace hekla::gpu {

// A buffer with memory of its own.
struct Buffer {
  std::vector<Owned<VkDeviceMemory>> pieces;
  Owned<VkBuffer> handle;
  uint64_t bytes = 0;
  uint64_t vulkan_address = 0;
  std::byte* mapped = nullptr;  // For MemoryKind::Device, only one piece of unified memory.
};

class Context : public DeviceFunctions {
 public:
  Context(const Adapter& adapter, int index);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // Null when the driver is out of memory.
  std::unique_ptr<Buffer> try_create_buffer(uint64_t bytes, MemoryKind kind) const;
  std::unique_ptr<Buffer> create_buffer(uint64_t bytes, MemoryKind kind) const;

  // `action` completes "could not ...".
  void check(VkResult result, const char* action) const {
    if (result == VK_ERROR_DEVICE_LOST) lose(result);
    gpu::check(result, action);
  }
  // Once work is lost, no later result can be trusted. So this raises, and from then on so does
  // `refuse_if_lost` in every thread.
  [[noreturn]] void lose(VkResult cause) const;
  [[nodiscard]] bool is_lost() const { return loss_ != VK_SUCCESS; }
  void refuse_if_lost() const {
    if (const VkResult cause = loss_; cause != VK_SUCCESS) lose(cause);
  }

  template <class Handle, class Info, class Create>
  Owned<Handle> create(Create function, const Info& info, typename Owned<Handle>::Destroy destroy,
                       const char* action) const {
    Handle created = VK_NULL_HANDLE;
    check(function(handle, &info, nullptr, &created), action);
    return {handle, created, destroy};
  }

  [[nodiscard]] uint64_t vulkan_address(Address address) const {
    const int spare = 64 - kAddressBits;
    return extends_addresses_.load(std::memory_order_relaxed)
               ? static_cast<uint64_t>(static_cast<int64_t>(address << spare) >> spare)
               : address << spare >> spare;
  }

  // Keeps `owner` until the device is closed.
  void keep(std::shared_ptr<void> owner) const;

  // "hekla:0 (Radeon RX 6600)"
  [[nodiscard]] std::string title() const;

  const Adapter& adapter;
  const int index;
  VkDevice handle;
  Rates rates;  // They stay as they are once the device is in use.
  mutable History history;
  mutable std::mutex queue_mutex;

 private:
  // These return false when the driver is out of memory.
  bool is_granted(VkResult result, const char* action) const;
  bool add_piece(Buffer& buffer, uint64_t bytes, uint32_t allowed_types, MemoryKind kind) const;
  bool bind_pieces(Buffer& buffer, const VkMemoryRequirements& needs) const;

  // Some drivers repeat bit 47 through the top of an address.
  mutable std::atomic<bool> extends_addresses_{false};
  mutable std::atomic<VkResult> loss_{VK_SUCCESS};
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace hekla::gpu
