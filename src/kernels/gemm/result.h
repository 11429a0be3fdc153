// Scales a gemm's sums and stores them. The host half of result.glsl.
#pragma once

#include <cstdint>
#include <span>

#include "gpu/launch.h"
#include "kernels/fusion/trace.h"
#include "kernels/gemm/problem.h"

namespace hekla::kernels {

// Defines what result.glsl needs, and appends its struct Result. The kernel offers sums in runs of
// up to `widest` columns.
void describe_result(gpu::Launch& launch, IndexWidth width, const Gemm& problem, int widest);

// Dispatches a kernel that stores the whole result.
void dispatch_result(gpu::Launch& launch, int64_t groups, const Gemm& problem,
                     std::span<const fusion::Streamed> streamed = {});

// Adds up `partials`, of shape (split, batch, row, column), and stores the result.
void reduce_split_k(gpu::Device& device, IndexWidth width, const Gemm& problem,
                    const View& partials);

}  // namespace hekla::kernels
