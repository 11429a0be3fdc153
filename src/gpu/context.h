// An open Vulkan device and its buffers. Private to gpu/.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>

#include "gpu/adapter.h"
#include "gpu/address.h"
#include "gpu/vulkan.h"

namespace hekla::gpu {

enum class MemoryKind : uint8_t {
  Device,
  Host,        // Cached, so that the host can read it quickly.
  Parameters,  // Written once by the host, read by kernels: mapped video memory where there is any.
};

// A buffer with memory of its own.
struct Buffer {
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> handle;
  uint64_t bytes = 0;
  uint64_t vulkan_address = 0;
  std::byte* mapped = nullptr;  // Null for MemoryKind::Device.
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

  // "hekla:0 (Radeon RX 6600)"
  [[nodiscard]] std::string title() const;

  const Adapter& adapter;
  const int index;
  VkDevice handle;

 private:
  // Some drivers repeat bit 47 through the top of an address.
  mutable std::atomic<bool> extends_addresses_{false};
};

}  // namespace hekla::gpu
