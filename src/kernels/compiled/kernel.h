// What a launch needs to know of a kernel that torch.compile has generated.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/codegen/emitter.h"

namespace hekla::kernels {

struct CompiledOperand {
  DType dtype;
  bool is_written;
  bool has_runs;  // Whether it is moved in vectors, and not only element by element.
};

struct CompiledKernel {
  const char* source = nullptr;  // From gpu::add_source.
  std::vector<CompiledOperand> operands;
  int widest = 1;
  int most_slots = 1;  // Runs that a thread has the registers to load at once.
  int operations = 0;  // For one element, at most, in one pass.

  // For a kernel that works in place on all of its first operand, and writes nothing else.
  bool can_be_epilogue = false;

  // As in codegen::Emitted. A pointwise kernel has no passes.
  int passes = 0;
  int reducing_passes = 0;
  int state_fields = 0;
  bool is_across = false;

  // Whether some operand is dense in the other direction than the runs. A pointwise kernel's rows
  // are then as long as `row_factor` times the `row_words`.
  bool is_transposing = false;
  int64_t row_factor = 0;
  std::vector<int> row_words;

  // The words that runs must divide.
  std::vector<int> divided_words;
};

CompiledKernel describe(const codegen::Graph& graph, const codegen::Vectorisation& vectors,
                        const codegen::Emitted& emitted);

// All but the source, as Inductor's cache keeps it.
std::vector<int64_t> pack(CompiledKernel kernel);
CompiledKernel unpack(const std::vector<int64_t>& numbers);

}  // namespace hekla::kernels
