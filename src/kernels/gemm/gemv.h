// Products with few rows, which take about the time of reading their right factor once.
#pragma once

#include "kernels/gemm/plan.h"
#include "kernels/gemm/problem.h"

namespace hekla::kernels {

// Whether gemv is quicker than the tiles of `method`, for a problem with no more rows than columns.
bool suits_gemv(const Gemm& problem, Method method);

void gemv(gpu::Device& device, const Gemm& problem);

}  // namespace hekla::kernels
