// Storages that are shared: with a lazy clone until one of the two is written, or with other
// processes.
#include <ATen/core/Tensor.h>
#include <ATen/ops/_lazy_clone_native.h>
#include <c10/core/impl/COW.h>
#include <torch/library.h>

#include <map>
#include <memory>
#include <mutex>

#include "aten/core/operands.h"
#include "gpu/support/platform.h"

namespace hekla::aten {
namespace {

// PyTorch shares only memory whose deleter needs nothing but its address. This keeps the rest.
struct Owners {
  std::mutex mutex;
  std::multimap<void*, c10::DataPtr> by_address;
};

Owners& owners() {
  static Owners& instance = *std::make_unique<Owners>().release();
  return instance;
}

void release_owner(void* address) {
  std::unique_lock lock(owners().mutex);
  const auto owner = owners().by_address.extract(address);
  lock.unlock();
}

struct Replica {
  c10::DataPtr memory;
  at::Tensor writes;  // One int64 in shared memory.
};

void release_replica(void* context) {
  const std::unique_ptr<Replica> replica(static_cast<Replica*>(context));
  if (gpu::is_forked_child()) return;
  gpu::device_if_open(replica->memory.device().index())
      ->replicas()
      .remove(reinterpret_cast<gpu::Address>(replica->memory.get()));
}

const Replica* replica_of(const c10::Storage& storage) {
  return storage.data_ptr().cast_context<Replica>(release_replica);
}

// Returns the count of writes that the storage goes by, which is `writes` unless it has one.
at::Tensor replicate(const at::Tensor& bytes, const at::Tensor& writes, int64_t seen) {
  TORCH_CHECK(writes.is_cpu() && writes.scalar_type() == at::kLong && writes.numel() == 1);
  check_storage(bytes);
  const c10::Storage& storage = bytes.storage();
  if (const Replica* replica = replica_of(storage)) return replica->writes;
  gpu::Replicas& replicas = gpu_of(bytes).replicas();
  void* address = storage.mutable_data();
  auto replica = std::make_unique<Replica>(Replica{storage.set_data_ptr({}), writes});
  storage.set_data_ptr_noswap({address, replica.release(), release_replica, bytes.device()});
  replicas.add(gpu::Range::of(reinterpret_cast<gpu::Address>(address), storage.nbytes()),
               *static_cast<std::atomic<int64_t>*>(writes.mutable_data_ptr()), seen);
  return writes;
}

at::Tensor lazy_clone(const at::Tensor& self) {
  const c10::Storage& storage = self.storage();
  // Others would go on using the address that a write leaves behind.
  if (replica_of(storage) != nullptr || !storage.resizable() || storage.nbytes() == 0) {
    return self.clone();
  }
  if (!c10::impl::cow::is_cow_data_ptr(storage.data_ptr()) &&
      storage.data_ptr().get_deleter() != release_owner) {
    void* address = storage.mutable_data();
    const std::scoped_lock lock(owners().mutex);
    owners().by_address.emplace(
        address, storage.set_data_ptr({address, address, release_owner, self.device()}));
  }
  return at::native::_lazy_clone(self);
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) { library.def("replicate", &replicate); }
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) { library.impl("_lazy_clone", &lazy_clone); }

}  // namespace
}  // namespace hekla::aten
