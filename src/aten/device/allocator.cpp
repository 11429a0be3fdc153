#include "aten/device/allocator.h"

#include <ATen/EmptyTensor.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/COW.h>

#include <algorithm>
#include <cstring>

#include "aten/device/guard.h"
#include "aten/device/memory_history.h"
#include "aten/device/memory_pools.h"
#include "gpu/device.h"
#include "gpu/support/platform.h"
#include "kernels/elementwise/copy.h"

namespace hekla::aten {
namespace {

void copy_bytes(void* destination, const void* source, size_t count) {
  const auto view = [&](const void* pointer) {
    return kernels::View{reinterpret_cast<gpu::Address>(pointer),
                         kernels::DType::UInt8,
                         {static_cast<int64_t>(count)},
                         {1}};
  };
  kernels::copy(view(destination), view(source));
}

void report_to_profiler(gpu::Device& device, gpu::Address address, int64_t change) {
  const gpu::MemoryStatistics totals = device.allocator().statistics();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it only names the block.
  c10::reportMemoryUsageToProfiler(
      reinterpret_cast<void*>(address), change, totals.allocated_bytes[0].current,
      totals.reserved_bytes[0].current,
      {c10::DeviceType::PrivateUse1, static_cast<c10::DeviceIndex>(device.index())});
}

void free_block(void* context) {
  auto* block = static_cast<gpu::Allocator::Block*>(context);
  const gpu::Address address = block->address;
  const auto bytes = static_cast<int64_t>(block->bytes);
  gpu::Device& device = *gpu::device_if_open(gpu::device_of(address & ~gpu::kUnbackedBit));
  if (is_recording_memory()) record_free(*block);
  device.allocator().free(block);
  if (c10::memoryProfilingEnabled() && !gpu::is_forked_child())
    report_to_profiler(device, address, -bytes);
}

c10::CachingAllocator::StatArray translate(const gpu::MemoryStatistics::Gauges& gauges) {
  c10::CachingAllocator::StatArray stats;
  std::ranges::transform(gauges, stats.begin(), [](const gpu::Gauge& gauge) {
    return c10::CachingAllocator::Stat{gauge.current, gauge.peak, gauge.increases, gauge.decreases};
  });
  return stats;
}

class DeviceAllocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    const c10::Device where(c10::DeviceType::PrivateUse1, current_device());
    gpu::Device& device = gpu::device(where.index());
    if (bytes == 0) return {nullptr, where};
    gpu::Allocator::Block* block = device.allocator().allocate(bytes, chosen_pool(device.index()));
    if (is_recording_memory()) record_allocation(device, *block);
    if (c10::memoryProfilingEnabled()) {
      report_to_profiler(device, block->address, static_cast<int64_t>(block->bytes));
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the host never dereferences it.
    return {reinterpret_cast<void*>(block->address), block, free_block, where};
  }

  void copy_data(void* destination, const void* source, size_t count) const override {
    copy_bytes(destination, source, count);
  }

  bool initialized() override { return true; }

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    if (gpu::is_forked_child()) return;
    for (int index = 0; index < gpu::kMaxDevices; ++index) {
      if (gpu::Device* device = gpu::device_if_open(index)) {
        device->allocator().release_cache();
        device->pinned_memory().release_cache();
        if (is_recording_memory()) record_segments(*device);
      }
    }
  }

  // A device's streams share one order, so memory is safe to reuse on any of them.
  void recordStream(const c10::DataPtr& /*pointer*/, c10::Stream /*stream*/) override {}

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex index) override {
    const gpu::MemoryStatistics ours = gpu::device(index).allocator().statistics();
    c10::CachingDeviceAllocator::DeviceStats stats;
    stats.allocation = stats.active = translate(ours.allocations);
    stats.segment = translate(ours.segments);
    stats.inactive_split = translate(ours.split_blocks);
    stats.allocated_bytes = stats.active_bytes = translate(ours.allocated_bytes);
    stats.reserved_bytes = translate(ours.reserved_bytes);
    stats.inactive_split_bytes = translate(ours.split_bytes);
    stats.requested_bytes = translate(ours.requested_bytes);
    stats.num_alloc_retries = ours.retries;
    stats.num_ooms = ours.failures;
    stats.num_device_alloc = ours.segments[0].increases;
    stats.num_device_free = ours.segments[0].decreases;
    stats.max_split_size = -1;
    return stats;
  }

  void resetAccumulatedStats(c10::DeviceIndex index) override {
    gpu::device(index).allocator().reset_totals();
  }

  void resetPeakStats(c10::DeviceIndex index) override {
    gpu::device(index).allocator().reset_peaks();
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    gpu::Device& device = gpu::device(index);
    return {device.allocator().free_memory(), device.capabilities().total_memory};
  }
};

// Pinned memory belongs to the device that was current; to the others it is ordinary memory.
gpu::Device* owner_of_pinned(const void* pointer) {
  if (gpu::is_forked_child()) return nullptr;
  for (int index = 0; index < gpu::kMaxDevices; ++index) {
    gpu::Device* device = gpu::device_if_open(index);
    if (device != nullptr && device->pinned_memory().locate(pointer)) return device;
  }
  return nullptr;
}

void free_pinned(void* pointer) {
  if (gpu::Device* device = owner_of_pinned(pointer)) device->pinned_memory().free(pointer);
}

class PinnedAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    void* pointer = gpu::device(current_device()).pinned_memory().allocate(bytes);
    return {pointer, pointer, free_pinned, c10::Device(c10::kCPU)};
  }

  void copy_data(void* destination, const void* source, size_t count) const override {
    std::memcpy(destination, source, count);
  }
};

}  // namespace

c10::Allocator* device_allocator() {
  static DeviceAllocator* const allocator = std::make_unique<DeviceAllocator>().release();
  return allocator;
}

c10::Allocator* pinned_allocator() {
  static PinnedAllocator* const allocator = std::make_unique<PinnedAllocator>().release();
  return allocator;
}

bool is_pinned(const void* pointer) { return owner_of_pinned(pointer) != nullptr; }

void own_memory(const c10::Storage& storage) {
  if (!c10::impl::cow::is_cow_data_ptr(
          storage.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks()))
    return;
  const CurrentDevice scope(storage.device().index());
  storage.mutable_data();
}

void note_supplier(const c10::Storage& storage) {
  const c10::DataPtr& memory = storage.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks();
  if (const auto* block = memory.cast_context<gpu::Allocator::Block>(free_block)) {
    gpu::suppliers().add(block->caller);
  }
}

void resize_storage(c10::StorageImpl& storage, size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const CurrentDevice scope(storage.device().index());
  c10::DataPtr memory = device_allocator()->allocate(bytes);
  copy_bytes(memory.get(), storage.data(), std::min(bytes, storage.nbytes()));
  storage.set_data_ptr_noswap(std::move(memory));
  storage.set_nbytes(bytes);
}

at::TensorBase allocate_tensor(at::IntArrayRef sizes, at::IntArrayRef strides, at::ScalarType dtype,
                               c10::Device device) {
  TORCH_CHECK(device.is_privateuseone(), gpu::current_operator(),
              ": Expected all tensors to be on the same device, but found hekla and ", device,
              ". Move them with .to(device).");
  const CurrentDevice scope(device.index());
  constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);
  if (strides.empty()) {
    return at::detail::empty_generic(sizes, device_allocator(), kKeys, dtype, std::nullopt);
  }
  return at::detail::empty_strided_generic(sizes, strides, device_allocator(), kKeys, dtype);
}

}  // namespace hekla::aten
