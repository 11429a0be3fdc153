// Lets an in-place map join the kernel that produces its operand, which saves a launch and a trip
// through memory. The host half of follow.glsl and followers.glsl.
#pragma once

#include <cstdint>

#include "gpu/launch.h"
#include "kernels/core/dtype.h"

namespace hekla::kernels {

// Smaller results are not worth compiling another variant for.
inline constexpr int64_t kFewestFollowedElements = int64_t{1} << 14;

// Whether `count` distinct elements are all that `range` holds, and of a dtype that can be
// followed.
inline bool can_be_followed(const gpu::Range& range, DType dtype, int64_t count) {
  return count >= kFewestFollowedElements && is_floating(dtype) &&
         value_type(dtype) == DType::Float32 && range.origin == range.begin &&
         range.end - range.begin == static_cast<uint64_t>(count * size_of(dtype));
}

// Dispatches a kernel that passes each of the `count` elements of its result through follow().
inline void dispatch_for_followers(gpu::Launch& launch, int64_t groups, const gpu::Range& result,
                                   DType dtype, int64_t count, bool takes_programs = false) {
  if (can_be_followed(result, dtype, count)) {
    launch.dispatch_open(groups, {result, static_cast<int>(dtype), takes_programs});
  } else {
    launch.dispatch(groups);
  }
}

}  // namespace hekla::kernels
