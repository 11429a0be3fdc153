#pragma once

#include <cstdint>

#include "kernels/core/view.h"
#include "kernels/gemm/precision.h"

namespace hekla::kernels {

// Each list has an entry for each spatial dimension.
struct Convolution {
  Dims stride;
  Dims padding;
  Dims dilation;
  int64_t groups;
  Precision allowed;
};

}  // namespace hekla::kernels
