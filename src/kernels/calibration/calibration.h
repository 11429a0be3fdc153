// Finds out what a device gets right and how fast it is, and chooses what its kernels will use.
#pragma once

#include "gpu/device.h"

namespace hekla::kernels {

// For gpu::set_calibration. The findings are cached for each device and driver.
void calibrate(gpu::Device& device, const gpu::Offers& offers);

}  // namespace hekla::kernels
