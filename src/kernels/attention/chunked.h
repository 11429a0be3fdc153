// Attention for doubles and for the largest heads: gemms over a bounded chunk of the scores.
#pragma once

#include "kernels/attention/problem.h"

namespace hekla::kernels {

void attend_in_chunks(const Attention& attention);
// `means` is like the log sums, and holds each output's product with its gradient.
void attend_backward_in_chunks(const Attention& attention, const AttentionGradients& gradients,
                               const View& means);

}  // namespace hekla::kernels
