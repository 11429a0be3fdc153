// Winograd's F(4 × 4, 3 × 3), which takes a quarter of the multiplications of 3 × 3 taps with a
// stride of one. A third dimension may have any taps, which stay in the gemm. Views are grouped.
#pragma once

#include <optional>

#include "kernels/conv/layout/im2col.h"

namespace hekla::kernels::winograd {

// Whether it applies, and should take less time than the portable gemm.
bool is_faster(const View& output, const View& weight, const Sweeps& sweeps);

// `bias` has the output's shape.
void correlate(const View& output, const View& image, const Sweeps& sweeps, const View& weight,
               const std::optional<View>& bias);
void weight_gradient(const View& weight, const View& gradient, const View& image,
                     const Sweeps& sweeps);

}  // namespace hekla::kernels::winograd
