// Records allocations, and who made them, for memory snapshots.
#pragma once

#include "gpu/device.h"

namespace hekla::aten {

bool is_recording_memory();

void record_allocation(gpu::Device& device, const gpu::Allocator::Block& block);
void record_free(const gpu::Allocator::Block& block);
// Notes the segments that have come or gone since the last call.
void record_segments(gpu::Device& device);

}  // namespace hekla::aten
