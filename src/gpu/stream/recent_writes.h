// The memory that unfinished commands write, so that the host can wait for one tensor alone.
// Private to gpu/.
#pragma once

#include <algorithm>
#include <deque>

#include "gpu/stream/ticket.h"
#include "gpu/support/address.h"

namespace hekla::gpu {

class RecentWrites {
 public:
  // Tickets come in order. Those up to `done` are forgotten.
  void add(const Range& range, Ticket ticket, Ticket done) {
    while (!writes_.empty() && writes_.front().ticket <= done) writes_.pop_front();
    writes_.push_back({range, ticket});
  }

  // Zero if there is none.
  [[nodiscard]] Ticket last_in(const Range& range) const {
    const auto found = std::find_if(writes_.rbegin(), writes_.rend(),
                                    [&](const Write& each) { return each.range.overlaps(range); });
    return found != writes_.rend() ? found->ticket : 0;
  }

 private:
  struct Write {
    Range range;
    Ticket ticket;
  };

  std::deque<Write> writes_;
};

}  // namespace hekla::gpu
