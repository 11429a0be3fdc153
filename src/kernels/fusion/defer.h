// How engines hand their launches over, to be put off and perhaps fused with the next ones.
#pragma once

#include <cstdint>
#include <span>

#include "gpu/launch.h"
#include "kernels/core/view.h"
#include "kernels/fusion/trace.h"

namespace hekla::kernels::fusion {

// What a launch computes. Sizes and strides run from the innermost dimension, and are known to fit
// 32 bits. trace.h gives each kind's operands.
class Description {
 public:
  Description(const Operation& operation, const Dims& sizes);

  Description& add(Role role, DType dtype, const gpu::Range& range, const Dims& strides,
                   int64_t length = 0);
  Description& add_constant(DType dtype, uint64_t bits);

  // In place of launch.dispatch(groups).
  void dispatch(gpu::Launch& launch, int64_t groups, std::span<const Streamed> streamed = {}) const;

  Operation operation;
  gpu::FixedVector<Operand, 12> operands;
  gpu::FixedVector<gpu::Range, 12> ranges;

 private:
  bool is_fusable_;
};

// Dispatches a kernel that passes each of the `count` elements of its result through
// apply_epilogue(), in vectors of `vector_width`.
void dispatch_producer(gpu::Launch& launch, int64_t groups, const gpu::Range& result, DType dtype,
                       int64_t count, int vector_width, bool takes_generated = false,
                       std::span<const Streamed> streamed = {});
// Dispatches a kernel that takes no epilogue, but whose operands may have prologues.
void dispatch_consumer(gpu::Launch& launch, int64_t groups, std::span<const Streamed> streamed);

// For the kernels of compiled graphs. Smaller results are not worth another variant of a gemm.
inline constexpr int64_t kFewestEpilogueElements = int64_t{1} << 14;
// Until the next join_producer(), even a long producer is put off.
void expect_epilogue(gpu::Device& device);
// Makes `epilogue`, whose parameters have 8 bytes each, a part of the last launch, if that is the
// producer of `result`. Otherwise it returns false, and has done nothing.
bool join_producer(gpu::Launch& epilogue, const gpu::Range& result, DType dtype);

}  // namespace hekla::kernels::fusion
