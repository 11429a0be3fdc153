// Scaled dot-product attention and its gradients, in memory linear in the sequence lengths.
#pragma once

#include "kernels/attention/problem.h"

namespace hekla::kernels {

// Of a head. More would not fit the registers.
inline constexpr int64_t kMostFlashFeatures = 256;

bool suits_flash(const Attention& attention);

// Fills `output` and `log_sums`.
void attend(const Attention& attention);
void attend_backward(const Attention& attention, const AttentionGradients& gradients);

}  // namespace hekla::kernels
