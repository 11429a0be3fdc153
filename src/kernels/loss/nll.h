// The negative log-likelihood loss.
#pragma once

#include <optional>

#include "kernels/core/view.h"

namespace hekla::kernels {

// In the order of PyTorch's numbers.
enum class LossReduction : uint8_t { None, Mean, Sum };

// The input has classes along dimension 1, and otherwise the shape of `classes`.
struct LikelihoodTargets {
  View classes;
  std::optional<View> weights;  // For each class.
  int64_t ignored_class;
  LossReduction reduction;
};

// A class that is out of range is a fault. Without a reduction `total_weight` is zero.
void likelihood_loss(const View& loss, const View& total_weight, const View& input,
                     const LikelihoodTargets& targets);
void likelihood_loss_backward(const View& input_gradient, const View& loss_gradient,
                              const View& total_weight, const LikelihoodTargets& targets);

}  // namespace hekla::kernels
