// Hekla's memory, behind PyTorch's allocator interfaces.
#pragma once

#include <ATen/core/TensorBase.h>
#include <c10/core/Allocator.h>

namespace hekla::aten {

// Allocates on the current device.
c10::Allocator* device_allocator();
c10::Allocator* pinned_allocator();
bool is_pinned(const void* pointer);

// Makes the faults of the thread that allocated `storage` concern this one too.
void note_supplier(const c10::Storage& storage);

// Keeps the contents that still fit.
void resize_storage(c10::StorageImpl& storage, size_t bytes);

// An uninitialised tensor, made without the dispatcher. Empty `strides` mean contiguous.
at::TensorBase allocate_tensor(at::IntArrayRef sizes, at::IntArrayRef strides, at::ScalarType dtype,
                               c10::Device device);

// Copies the memory that a storage shares with a lazy clone.
void own_memory(const c10::Storage& storage);

}  // namespace hekla::aten
