// Host memory that the device can copy to and from directly.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "gpu/stream/stream.h"

namespace hekla::gpu {

class Context;

// Caches blocks whose sizes are powers of two. A freed block is reused only after the commands
// that were recorded before its release have finished.
class PinnedMemory {
 public:
  PinnedMemory(const Context& context, Stream& stream);
  ~PinnedMemory();
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;

  std::byte* allocate(uint64_t bytes);
  void free(void* pointer) noexcept;
  // Like `free`, for a caller that knows the last command to use the block.
  void free_after(void* pointer, Ticket last_use) noexcept;

  // Returns the blocks that have a buffer of their own to the driver.
  void release_cache();

  // Where `pointer` lies, if it is in pinned memory.
  std::optional<Location> locate(const void* pointer);

  // The last commands that may write, and that may use, the memory around a pointer.
  struct Transfers {
    Ticket last_write = 0;
    Ticket last_use = 0;
  };
  void note_transfer(const void* pointer, Ticket ticket, bool writes);
  Transfers transfers_of(const void* pointer);

 private:
  struct Slab {
    std::unique_ptr<Buffer> buffer;
    int size_class = 0;
    mutable Transfers transfers;
  };
  struct FreeBlock {
    std::byte* pointer = nullptr;
    Ticket last_use = 0;
  };

  const Slab* slab_of(const void* pointer) const;

  const Context& context_;
  Stream& stream_;
  std::mutex mutex_;
  std::map<const void*, Slab> slabs_;
  std::array<std::deque<FreeBlock>, 64> free_blocks_;  // By size class, oldest first.
};

}  // namespace hekla::gpu
