// Lets an in-place map join the kernel that produces its operand, which saves a launch and a trip
// through memory. The host half of epilogue_hook.glsl and epilogue.glsl.
#pragma once

#include <cstdint>

#include "gpu/launch.h"
#include "kernels/core/dtype.h"

namespace hekla::kernels {

// Smaller results are not worth compiling another variant for.
inline constexpr int64_t kFewestEpilogueElements = int64_t{1} << 14;

// Whether `count` distinct elements are all that `range` holds, and of a dtype that epilogues take.
inline bool takes_epilogue(const gpu::Range& range, DType dtype, int64_t count) {
  return count >= kFewestEpilogueElements && is_floating(dtype) &&
         value_type(dtype) == DType::Float32 && range.origin == range.begin &&
         range.end - range.begin == static_cast<uint64_t>(count * size_of(dtype));
}

// Dispatches a kernel that passes each of the `count` elements of its result through
// apply_epilogue().
inline void dispatch_before_epilogue(gpu::Launch& launch, int64_t groups, const gpu::Range& result,
                                     DType dtype, int64_t count, bool takes_generated = false) {
  if (takes_epilogue(result, dtype, count)) {
    launch.dispatch_held(groups, {result, static_cast<int>(dtype), takes_generated});
  } else {
    launch.dispatch(groups);
  }
}

}  // namespace hekla::kernels
