// Flash attention, whose scores never leave the registers. The operands are as InVectors gives
// them.
#pragma once

#include "kernels/attention/problem.h"

namespace hekla::kernels {

void flash_attention(const Attention& attention);
// `means` holds each query's output · its gradient.
void flash_attention_backward(const Attention& attention, const AttentionGradients& gradients,
                              const View& means);

}  // namespace hekla::kernels
