// The cooperative matrices that a device has for a dtype. The host half of glsl/matrices.glsl.
#pragma once

#include "gpu/device.h"
#include "gpu/launch.h"
#include "gpu/support/capabilities.h"
#include "kernels/core/dtype.h"

namespace hekla::kernels {

inline gpu::MatrixShape matrix_shape(const gpu::Capabilities& device, DType dtype) {
  if (dtype == DType::Float16) return device.float16_matrix;
  return dtype == DType::BFloat16 ? device.bfloat16_matrix : gpu::MatrixShape{};
}

inline void define_matrix_shape(gpu::Launch& launch, DType dtype) {
  const gpu::MatrixShape shape = matrix_shape(launch.device().capabilities(), dtype);
  launch.on_matrix_units()
      .define("MATRIX_M", shape.m)
      .define("MATRIX_N", shape.n)
      .define("MATRIX_K", shape.k)
      .define("IS_BFLOAT16", dtype == DType::BFloat16);
}

}  // namespace hekla::kernels
