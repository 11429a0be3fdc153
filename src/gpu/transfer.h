// Copies between host and device memory.
#pragma once

#include <cstdint>

#include "gpu/support/address.h"

namespace hekla::gpu {

class Device;

// With `may_return_early`, a copy from or to pinned memory is only recorded, and the caller must
// leave that memory alone until the stream has passed it. Other memory is always finished with.
void upload(Device& device, Address destination, const void* source, uint64_t bytes,
            bool may_return_early = false);
void download(Device& device, void* destination, Address source, uint64_t bytes,
              bool may_return_early = false);

// Waits until the host can read, or write, memory that such a copy of any device may still be
// using.
void wait_for_transfers(const void* pointer, bool writes);

// Passes through the host, a bounded piece at a time.
void copy_between(Device& to, Address destination, Device& from, Address source, uint64_t bytes);

}  // namespace hekla::gpu
