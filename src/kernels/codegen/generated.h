// Runs the kernels that torch.compile generates. One text serves every size: each launch chooses
// the length of its vectors and the division of its work.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gpu/device.h"
#include "kernels/core/dtype.h"

namespace hekla::kernels {

struct GeneratedOperand {
  DType dtype;
  bool is_written;
  bool has_runs;  // Whether it is moved in vectors, and not only element by element.
};

struct GeneratedKernel {
  const char* source;  // From gpu::add_source.
  std::vector<GeneratedOperand> operands;
  int widest;
  int most_slots;     // Runs that a thread has the registers to load at once.
  double operations;  // For one element, at most, in one pass.

  // For a kernel that works in place on all of its first operand, and writes nothing else.
  bool can_be_epilogue = false;

  // Sweeps over each slice, and how many of those reduce. None for a pointwise kernel.
  int passes = 0;
  int reducing_passes = 0;
  int state_fields = 0;
  bool is_across = false;

  // Whether some operand is dense in the other direction than the runs.
  bool is_transposing = false;
};

struct GeneratedCall {
  // Each operand's address, and the memory that the kernel may reach from there.
  std::span<const gpu::Range> operands;
  std::span<const int64_t> words;
  int64_t slices;        // A pointwise kernel's elements.
  int64_t slice_length;  // The length of its rows, if it transposes.
  // Runs must divide this, which is the bitwise union of the sizes and offsets that concern them.
  int64_t alignment;
};

void run_generated(gpu::Device& device, const GeneratedKernel& kernel, const GeneratedCall& call);

}  // namespace hekla::kernels
