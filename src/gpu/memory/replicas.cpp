#include "gpu/memory/replicas.h"

#include "gpu/support/error.h"

namespace hekla::gpu {

void Replicas::add(const Range& range, std::atomic<int64_t>& writes, int64_t seen) {
  const std::scoped_lock lock(mutex_);
  by_begin_[range.begin] = {range.end, &writes, seen};
  count_ = by_begin_.size();
}

void Replicas::remove(Address begin) {
  const std::scoped_lock lock(mutex_);
  by_begin_.erase(begin);
  count_ = by_begin_.size();
}

// A range lies within one allocation.
void Replicas::check(const Range& range, bool writes) {
  const std::scoped_lock lock(mutex_);
  const auto behind = by_begin_.lower_bound(range.end);
  if (behind == by_begin_.begin()) return;
  Replica& replica = std::prev(behind)->second;
  if (replica.end <= range.begin) return;
  int64_t expected = replica.seen;
  if (!replica.writes->compare_exchange_strong(expected, replica.seen + (writes ? 1 : 0))) {
    raise(ErrorKind::Runtime, current_operator(),
          ": this tensor was passed between processes, and another of them has written to it. "
          "Each process has a copy of its own on hekla, so this one is out of date. Send a "
          "clone() where the two are to differ, or share a CPU tensor where they are not.");
  }
  replica.seen += writes ? 1 : 0;
}

}  // namespace hekla::gpu
