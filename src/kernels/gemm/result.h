// Scales a contraction's sums and stores them. The host half of result.glsl.
#pragma once

#include <cstdint>

#include "gpu/launch.h"
#include "kernels/gemm/gemm.h"

namespace hekla::kernels {

// Defines what result.glsl needs, and appends its struct Result. The kernel offers sums in runs of
// up to `most_lanes` columns.
void describe_result(gpu::Launch& launch, IndexWidth width, const Contraction& contraction,
                     int most_lanes);

// Dispatches a kernel that stores the whole result.
void dispatch_result(gpu::Launch& launch, int64_t groups, const Contraction& contraction);

// Adds up `partials`, of shape (split, batch, row, column), and stores the result.
void finish_split(gpu::Device& device, IndexWidth width, const Contraction& contraction,
                  const View& partials);

}  // namespace hekla::kernels
