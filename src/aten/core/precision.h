// How exactly convolutions and recurrent layers must multiply float32.
#pragma once

#include <ATen/Context.h>

#include "kernels/gemm/precision.h"

namespace hekla::aten {

// It follows cuDNN's switch for that kind of operator.
kernels::Precision allowed_precision(at::Float32Op kind);

// For a program that was written for mps, which has no TF32. It holds for the rest of the process.
void keep_whole_factors();

}  // namespace hekla::aten
