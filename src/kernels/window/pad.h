// Padding with the input's own elements, over one to three axes.
#pragma once

#include "kernels/window/window.h"

namespace hekla::kernels {

enum class Border : uint8_t { Reflect, Replicate };

// `before` is the padding ahead of each axis. The forward pass only moves bits.
void pad(Pass pass, const WindowOperands& operands, Border border, const Dims& before);

}  // namespace hekla::kernels
