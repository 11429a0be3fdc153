// Known answers for what kernels rely on. Each runs with the capabilities that the device is
// trying.
#pragma once

#include "gpu/device.h"

namespace hekla::kernels {

struct ArithmeticFindings {
  bool keeps_order = false;
  bool fuses = false;
  bool keeps_subnormals = false;
};

// A kernel that the driver refuses fails its check.
ArithmeticFindings check_arithmetic(gpu::Device& device);
bool rounds_halves(gpu::Device& device);
bool has_sound_half_dots(gpu::Device& device);
bool has_sound_shuffles(gpu::Device& device);
bool has_sound_subgroup_arithmetic(gpu::Device& device);

}  // namespace hekla::kernels
