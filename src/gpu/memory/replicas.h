// Memory of which other processes hold copies. They cannot see its writes, so the holders share a
// count of writes, and one that has missed some refuses to use its copy.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

#include "gpu/support/address.h"

namespace hekla::gpu {

class Replicas {
 public:
  // `writes` lies in memory that the processes share. This copy has seen `seen` of them.
  void add(const Range& range, std::atomic<int64_t>& writes, int64_t seen);
  void remove(Address begin);

  [[nodiscard]] bool empty() const { return count_.load(std::memory_order_relaxed) == 0; }
  // Raises if the range is out of date.
  void use(const Range& range, bool writes) {
    if (!empty()) check(range, writes);
  }

 private:
  struct Replica {
    Address end;
    std::atomic<int64_t>* writes;
    int64_t seen;
  };

  void check(const Range& range, bool writes);

  std::atomic<size_t> count_ = 0;
  std::mutex mutex_;
  std::map<Address, Replica> by_begin_;
};

}  // namespace hekla::gpu
