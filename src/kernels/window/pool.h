// Pooling, and the folding of sliding windows, over one to three axes.
#pragma once

#include "kernels/window/window.h"

namespace hekla::kernels {

// One value for each axis.
struct Sliding {
  Dims kernel;
  Dims stride;
  Dims padding;
  Dims dilation;
};

struct Averaging {
  bool counts_padding = false;
  int64_t fixed_divisor = 0;  // Zero for none.
};

// Indices count the positions of one plane. The forward pass may go without them.
void max_pool(Pass pass, const WindowOperands& operands, const Sliding& sliding);
void average_pool(Pass pass, const WindowOperands& operands, const Sliding& sliding,
                  Averaging averaging);

void adaptive_max_pool(Pass pass, const WindowOperands& operands);
void adaptive_average_pool(Pass pass, const WindowOperands& operands);

// Sums the windows where they overlap. After its batch and channels, `windows` has a dimension for
// the taps of each axis, then one for the windows of each.
void fold(const View& target, const View& windows, const Sliding& sliding);

}  // namespace hekla::kernels
