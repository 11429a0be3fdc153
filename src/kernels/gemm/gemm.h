// The engine behind matmul and convolution.
#pragma once

#include <cstdint>

#include "gpu/tuner.h"
#include "kernels/gemm/precision.h"
#include "kernels/gemm/problem.h"

namespace hekla::kernels {

// K is split the same way for the same shapes, so results repeat bit for bit.
void gemm(gpu::Device& device, const Gemm& problem, Precision precision = Precision::Full);

// For a caller that weighs a product on the matrix units against other ways to the same result:
// the plans for a result that is laid out like this one, and the run of one of them.
gpu::Estimates estimate_on_matrix_units(const gpu::Device& device, const Matrices& result,
                                        int64_t k);
void gemm_on_matrix_units(gpu::Device& device, const Gemm& problem, int plan);

// Whether such a product runs on cooperative matrices, which starve unless factors come in vectors.
bool uses_matrix_units(const gpu::Device& device, DType dtype, Precision precision, int64_t m,
                       int64_t n);

}  // namespace hekla::kernels
