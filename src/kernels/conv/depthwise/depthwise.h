// Convolution with too few channels in a group to make a matrix product. Views are grouped.
#pragma once

#include <optional>

#include "kernels/conv/layout/im2col.h"
#include "kernels/core/view.h"

namespace hekla::kernels {

bool is_depthwise(const View& weight, const Sweeps& sweeps);

// `bias` has the shape of the output.
void correlate_depthwise(const View& output, const View& image, const Sweeps& sweeps,
                         const View& weight, const std::optional<View>& bias);
void depthwise_weight_gradient(const View& weight, const View& gradient, const View& image,
                               const Sweeps& sweeps);

}  // namespace hekla::kernels
