// Short measurements of a device, with the capabilities that it is trying. Each starts with little
// work and adds more until that takes some milliseconds.
#pragma once

#include "gpu/device.h"
#include "kernels/core/dtype.h"

namespace hekla::kernels {

// Read and written in a second.
double measure_bytes(gpu::Device& device);
double measure_launches(gpu::Device& device);

// Operations in a second, in chains of multiply-adds that touch no memory.
double measure_peak(gpu::Device& device, DType dtype);
double measure_peak_of_one_core(gpu::Device& device);

// Whether each of a row of launches sees what the last has written.
bool keeps_launches_in_order(gpu::Device& device);

// Asks for a product's kernels, so that several are built at once.
void prepare_product(gpu::Device& device, DType dtype, int64_t size);
// Operations in a second in a product of square matrices. Zero if its result is wrong.
double measure_product(gpu::Device& device, DType dtype, int64_t size);

}  // namespace hekla::kernels
