// Resizes pictures of bytes in the CPU's fixed-point arithmetic, which is also Pillow's.
#pragma once

#include "kernels/window/resample.h"

namespace hekla::kernels {

// For two axes, and any filter but the nearest neighbour.
void resample_bytes(const WindowOperands& operands, const Resampling& resampling);

}  // namespace hekla::kernels
