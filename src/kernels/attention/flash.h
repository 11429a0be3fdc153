// Flash attention on the matrix units, with scores that never leave the registers.
#pragma once

#include "kernels/attention/problem.h"

namespace hekla::kernels {

// The output and the gradients of the inputs must be dense along their features, as new tensors
// are.
bool can_fuse(const Attention& attention);

void flash_attention(const Attention& attention);
// `means` is like the log sums, and holds each output's product with its gradient.
void flash_attention_backward(const Attention& attention, const AttentionGradients& gradients,
                              const View& means);

}  // namespace hekla::kernels
