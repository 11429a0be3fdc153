// Runs the kernels that torch.compile generates. One text serves every size: each launch chooses
// the length of its vectors and the division of its work.
#pragma once

#include <cstdint>
#include <span>

#include "gpu/device.h"
#include "kernels/compiled/kernel.h"

namespace hekla::kernels {

struct CompiledCall {
  // Each operand's address, and the memory that the kernel may reach from there.
  std::span<const gpu::Range> operands;
  std::span<const int64_t> words;
  int64_t slices;  // A pointwise kernel's elements.
  int64_t slice_length;
};

void run_compiled(gpu::Device& device, const CompiledKernel& kernel, CompiledCall call);

}  // namespace hekla::kernels
