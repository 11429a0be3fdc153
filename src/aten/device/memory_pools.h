// The pools behind torch.hekla.MemPool. Each is an arena of the allocator.
#pragma once

#include <cstdint>

namespace hekla::aten {

// Where this thread's tensors on the device come from. Zero is the ordinary arena.
int64_t chosen_pool(int device);

}  // namespace hekla::aten
