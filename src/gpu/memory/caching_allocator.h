// The caching allocator of device memory.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "gpu/support/address.h"
#include "gpu/support/caller.h"

namespace hekla::gpu {

class Context;
class Stream;

struct Gauge {
  int64_t current = 0;
  int64_t peak = 0;
  int64_t increases = 0;
  int64_t decreases = 0;
};

// The names and meanings are those of PyTorch's CUDA allocator.
struct MemoryStatistics {
  enum Pool : uint8_t { kAll, kSmall, kLarge };
  using Gauges = std::array<Gauge, 3>;

  Gauges allocations, segments, allocated_bytes, reserved_bytes, requested_bytes;
  Gauges split_blocks, split_bytes;  // Free, but in a segment that is partly in use.
  int64_t retries = 0;
  int64_t failures = 0;
};

// Carves blocks from large segments. A freed block can be reused at once: the stream orders
// commands by the addresses that they touch, whoever owns those.
class Allocator {
 public:
  struct Block {
    Address address = 0;
    uint64_t bytes = 0;
    uint64_t requested = 0;  // Zero when the block is free.
    bool is_small = false;
    Caller caller = 0;  // Who asked for it.
    int64_t arena = 0;
    Block* previous = nullptr;
    Block* next = nullptr;
  };

  Allocator(const Context& context, Stream& stream);
  ~Allocator();
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;

  // `bytes` is positive. The block starts on a 512-byte boundary of its segment. One above the
  // driver's cap is unbacked: libraries ask for a whole model's size only to fill the cache. A
  // capture's arena comes before `arena`.
  Block* allocate(uint64_t bytes, int64_t arena = 0);
  void free(Block* block) noexcept;

  // Returns the segments that hold nothing to the driver.
  void release_cache();

  // A private arena's free blocks serve nothing but that arena, which a captured graph relies on.
  // It grows by taking blocks from the ordinary arena, which is zero, and gives them back when its
  // last user leaves.
  void join_arena(int64_t arena);
  void leave_arena(int64_t arena) noexcept;
  // For the threads whose launches the stream is capturing.
  void choose_arena(int64_t arena);
  // The segments that hold these addresses. Each stays with the driver while it is shared.
  std::vector<std::shared_ptr<Buffer>> share_segments(std::span<const Address> addresses);

  // The buffer behind `bytes` bytes at `address`.
  Location locate(Address address, uint64_t bytes);

  // Copies of each segment's blocks, in the order of their addresses.
  std::vector<std::vector<Block>> snapshot();
  MemoryStatistics statistics();
  void reset_peaks();
  void reset_totals();
  uint64_t free_memory();
  void set_fraction(double fraction);
  double fraction();

 private:
  struct BySize {
    bool operator()(const Block* left, const Block* right) const {
      return left->bytes != right->bytes ? left->bytes < right->bytes
                                         : left->address < right->address;
    }
  };
  using Pool = std::set<Block*, BySize>;
  struct Arena {
    std::array<Pool, 2> pools;  // Large, then small.
    int users = 0;
  };

  Pool& pool_of(int64_t arena, bool is_small) {
    return (arena == 0 ? ordinary_ : private_[arena]).pools[is_small ? 1 : 0];
  }
  [[nodiscard]] uint64_t preferred_segment(uint64_t bytes) const;
  [[nodiscard]] bool suits(const Block& block, uint64_t bytes) const;
  Block* take_cached(uint64_t bytes, bool is_small, int64_t arena = 0);
  Block* add_segment(uint64_t bytes, bool is_small, bool is_unbacked);
  void remove_segment(Block* block);
  Block* find_room(uint64_t bytes, int64_t arena);
  void release_free_segments();
  void cache_withheld();
  void cache(Block* block);
  void merge_and_cache(Block* block);
  void uncache(Block* block);
  void merge_with_next(Block* block);
  Block* make_block(const Block& contents);
  [[nodiscard]] uint64_t limit() const;
  [[noreturn]] void raise_out_of_memory(uint64_t bytes);

  const Context& context_;
  Stream& stream_;
  std::mutex mutex_;
  Arena ordinary_;
  std::map<int64_t, Arena> private_;
  int64_t chosen_ = 0;
  std::map<Address, std::shared_ptr<Buffer>> segments_;
  // Records and set nodes are recycled, so that a steady workload never calls malloc here.
  std::vector<std::unique_ptr<Block>> blocks_;
  Block* spare_blocks_ = nullptr;
  std::vector<Pool::node_type> spare_nodes_;
  // Freed blocks that launches which have been put off still read. A result in one of them would
  // keep those launches from being fused, so they are reused only if nothing else is cached.
  std::vector<Block*> withheld_;
  uint64_t withheld_since_ = 0;  // In the stream's flushes.
  MemoryStatistics statistics_;
  double fraction_ = 1;
  uint64_t next_unbacked_ = 0;
};

}  // namespace hekla::gpu
