// Copies, casts and fills on one device.
#pragma once

#include "kernels/core/scalar.h"
#include "kernels/core/view.h"

namespace hekla::kernels {

// Broadcasts `input` and converts it to the output's dtype. Equal dtypes keep every bit.
void copy(const View& output, const View& input);

void fill(const View& output, Scalar value);

}  // namespace hekla::kernels
