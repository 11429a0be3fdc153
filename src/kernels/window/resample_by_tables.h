// Resizes pictures one axis at a time, with weights that are worked out in float64. Bytes take the
// CPU's fixed-point arithmetic, which is also Pillow's.
#pragma once

#include "kernels/window/resample.h"

namespace hekla::kernels {

// For two axes, and any filter but the nearest neighbour.
void resample_by_tables(const WindowOperands& operands, const Resampling& resampling);

}  // namespace hekla::kernels
