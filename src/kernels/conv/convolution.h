// Convolution in one to three dimensions and its gradients, as implicit matrix products.
//
// Images are (batch, channel, position…) and weights (output channel, input channel of the group,
// tap…), with any strides. A transposed convolution is convolve_transposed, and its gradients are
// the other two with the images' roles exchanged.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/conv/geometry.h"
#include "kernels/core/view.h"

namespace hekla::kernels {

void convolve(const Convolution& geometry, const View& output, const View& input,
              const View& weight, const std::optional<View>& bias);

// The adjoint of `convolve`: fills `input` from `output`. The bias has the channels of `input`.
void convolve_transposed(const Convolution& geometry, const View& input, const View& output,
                         const View& weight, const std::optional<View>& bias);

// Fills `weight` with its gradient, where `output` holds the gradient of `convolve`'s result.
void convolution_weight_gradient(const Convolution& geometry, const View& weight,
                                 const View& output, const View& input);

}  // namespace hekla::kernels
