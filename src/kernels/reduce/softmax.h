// Softmax and its relatives along one dimension.
#pragma once

#include <optional>

#include "kernels/core/view.h"

namespace hekla::kernels {

enum class Softmax : uint8_t {
  Plain,
  Log,
  Safe,  // Like Plain, but a slice that is all -inf gives zeros.
};

void softmax(Softmax kind, const View& output, const View& input, int dim);
void softmax_backward(Softmax kind, const View& input_gradient, const View& output_gradient,
                      const View& output, int dim);

// Copies weights to draw from along `dim`, each divided by its divisor if there are any. It is a
// fault if one is negative or not finite, or if a slice has only zeros.
void check_probabilities(const View& output, const View& weights,
                         const std::optional<View>& divisors, int dim);

}  // namespace hekla::kernels
