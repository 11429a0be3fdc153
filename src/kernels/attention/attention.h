// Scaled dot-product attention and its gradients, in memory linear in the sequence lengths.
#pragma once

#include "kernels/attention/problem.h"

namespace hekla::kernels {

bool suits_flash(const Attention& attention);

// Fills `output` and `log_sums`.
void attend(const Attention& attention);
void attend_backward(const Attention& attention, const AttentionGradients& gradients);

}  // namespace hekla::kernels
