#include "aten/device/memory_pools.h"

#include <torch/library.h>

#include <array>
#include <utility>

#include "aten/device/narrowed.h"
#include "gpu/device.h"
#include "gpu/support/platform.h"

namespace hekla::aten {
namespace {

thread_local std::array<int64_t, gpu::kMaxDevices> chosen_pools;

void join_pool(int64_t index, int64_t pool) {
  gpu::device(narrowed(index)).allocator().join_arena(pool);
}

void leave_pool(int64_t index, int64_t pool) {
  if (!gpu::is_forked_child()) gpu::device(narrowed(index)).allocator().leave_arena(pool);
}

int64_t choose_pool(int64_t index, int64_t pool) {
  return std::exchange(chosen_pools.at(index), pool);
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.def("join_pool", &join_pool);
  library.def("leave_pool", &leave_pool);
  library.def("choose_pool", &choose_pool);
}

}  // namespace

int64_t chosen_pool(int device) { return chosen_pools[device]; }

}  // namespace hekla::aten
