// Decides where a stream needs a barrier.
#pragma once

#include <algorithm>
#include <span>

#include "gpu/stream/dispatch.h"
#include "gpu/support/address.h"
#include "gpu/support/fixed_vector.h"

namespace hekla::gpu {

// The ranges that commands have touched since the last barrier.
class Hazards {
 public:
  // Adds a command, and says whether a barrier must come before it.
  bool admit(std::span<const Access> command) {
    const bool needs_barrier =
        reads_.size() + writes_.size() > kMostTracked ||
        std::ranges::any_of(command, [&](const Access& access) {
          return touches(writes_, access.range) || (access.writes && touches(reads_, access.range));
        });
    if (needs_barrier) clear();
    for (const Access& access : command) (access.writes ? writes_ : reads_).push_back(access.range);
    return needs_barrier;
  }

  // Makes the next command that touches any memory wait for all before it.
  void assume_everything() {
    clear();
    writes_.push_back(Range::everything());
  }

  void clear() {
    reads_.clear();
    writes_.clear();
  }

 private:
  // More lets longer runs of independent kernels overlap, and makes each launch's search slower.
  static constexpr size_t kMostTracked = 96;
  using Ranges = FixedVector<Range, kMostTracked + Dispatch::kMostAccesses>;

  static bool touches(const Ranges& ranges, const Range& range) {
    return std::ranges::any_of(ranges, [&](const Range& each) { return each.overlaps(range); });
  }

  Ranges reads_;
  Ranges writes_;
};

}  // namespace hekla::gpu
