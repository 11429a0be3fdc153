#include "gpu/memory/pinned_memory.h"

#include <algorithm>
#include <bit>
#include <span>

#include "gpu/support/platform.h"
#include "gpu/vulkan/context.h"

namespace hekla::gpu {
namespace {

constexpr uint64_t kSmallestBlock = 256;
// Drivers allow few allocations and make them slowly, so small blocks share a slab.
constexpr uint64_t kSlabBytes = uint64_t{256} << 10;
// With this much of one size waiting for the device, the host waits too and pins no more.
constexpr uint64_t kMostPendingBytes = uint64_t{32} << 20;

}  // namespace

PinnedMemory::PinnedMemory(const Context& context, Stream& stream)
    : context_(context), stream_(stream) {}
PinnedMemory::~PinnedMemory() = default;

std::byte* PinnedMemory::allocate(uint64_t bytes) {
  const int size_class =
      std::min(63, static_cast<int>(std::bit_width(std::max(bytes, kSmallestBlock) - 1)));
  const uint64_t block_bytes = uint64_t{1} << size_class;
  std::unique_lock lock(mutex_);
  std::deque<FreeBlock>& blocks = free_blocks_[size_class];
  const bool is_crowded = blocks.size() > 1 && blocks.size() * block_bytes >= kMostPendingBytes;
  if (blocks.empty() || !(is_crowded || stream_.is_done(blocks.front().last_use))) {
    const uint64_t slab_bytes = std::max(block_bytes, kSlabBytes);
    auto buffer = context_.try_create_buffer(slab_bytes, MemoryKind::Host);
    // Without more memory, wait for a block of this size, or else give up those of other sizes.
    if (!buffer && blocks.empty()) {
      lock.unlock();
      release_cache();
      buffer = context_.create_buffer(slab_bytes, MemoryKind::Host);
      lock.lock();
    }
    if (buffer) {
      std::byte* start = buffer->mapped;
      slabs_.emplace(start, Slab{std::move(buffer), size_class});
      for (uint64_t offset = 0; offset < slab_bytes; offset += block_bytes) {
        blocks.push_front({start + offset});
      }
    }
  }
  const FreeBlock block = blocks.front();
  blocks.pop_front();
  lock.unlock();
  try {
    stream_.wait(block.last_use);
  } catch (...) {
    free_after(block.pointer, block.last_use);
    throw;
  }
  return block.pointer;
}

void PinnedMemory::free(void* pointer) noexcept {
  if (!is_forked_child()) free_after(pointer, stream_.recorded());
}

void PinnedMemory::free_after(void* pointer, Ticket last_use) noexcept {
  const std::scoped_lock lock(mutex_);
  if (const Slab* slab = slab_of(pointer)) {
    free_blocks_[slab->size_class].push_back({static_cast<std::byte*>(pointer), last_use});
  }
}

void PinnedMemory::release_cache() {
  const auto whole_slabs = std::span(free_blocks_).subspan(std::bit_width(kSlabBytes - 1));
  std::unique_lock lock(mutex_);
  Ticket last_use = 0;
  for (const auto& blocks : whole_slabs) {
    for (const FreeBlock& block : blocks) last_use = std::max(last_use, block.last_use);
  }
  lock.unlock();
  stream_.wait(last_use);
  lock.lock();
  for (auto& blocks : whole_slabs) {
    std::erase_if(blocks, [&](const FreeBlock& block) {
      return block.last_use <= last_use && slabs_.erase(block.pointer) != 0;
    });
  }
}

std::optional<Location> PinnedMemory::locate(const void* pointer) {
  const std::scoped_lock lock(mutex_);
  const Slab* slab = slab_of(pointer);
  if (slab == nullptr) return std::nullopt;
  const auto offset = static_cast<const std::byte*>(pointer) - slab->buffer->mapped;
  return Location{slab->buffer.get(), static_cast<uint64_t>(offset)};
}

void PinnedMemory::note_transfer(const void* pointer, Ticket ticket, bool writes) {
  const std::scoped_lock lock(mutex_);
  Transfers& transfers = slab_of(pointer)->transfers;
  transfers.last_use = std::max(transfers.last_use, ticket);
  if (writes) transfers.last_write = std::max(transfers.last_write, ticket);
}

PinnedMemory::Transfers PinnedMemory::transfers_of(const void* pointer) {
  const std::scoped_lock lock(mutex_);
  const Slab* slab = slab_of(pointer);
  return slab != nullptr ? slab->transfers : Transfers{};
}

const PinnedMemory::Slab* PinnedMemory::slab_of(const void* pointer) const {
  auto found = slabs_.upper_bound(pointer);
  if (found == slabs_.begin()) return nullptr;
  const Buffer& buffer = *(--found)->second.buffer;
  return std::less<const void*>()(pointer, buffer.mapped + buffer.bytes) ? &found->second : nullptr;
}

}  // namespace hekla::gpu
