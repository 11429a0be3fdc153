// Names for places in a stream's order.
#pragma once

#include <cstdint>

namespace hekla::gpu {

// Names a batch of commands. Tickets rise, and zero is always done.
using Ticket = uint64_t;

// A reading of the device's clock.
struct Timestamp {
  Ticket ticket = 0;
  uint32_t slot = 0;
};

}  // namespace hekla::gpu
