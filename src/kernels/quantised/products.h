// Products of floating rows with packed weights, which are decoded as they are loaded.
#pragma once

#include <optional>

#include "kernels/core/view.h"
#include "kernels/gemm/packed.h"

namespace hekla::kernels {

struct PackedProduct {
  View result;  // (M, N), or (batch, M, N).
  View rows;    // (M, K), or (batch, M, K).
  const PackedWeights& weights;
  // K runs along the weights' inputs, as in a linear layer. For that layer's gradient it runs along
  // their outputs.
  bool is_gradient = false;
  std::optional<View> bias;
  std::array<const View*, 2> scales{};  // As in Gemm.
  std::optional<View> group_ends;       // Of rows, with a matrix of weights for each group.
};

void multiply_packed(const PackedProduct& product);

// `result` is dense, aligned (outputs, inputs).
void expand_packed(const View& result, const PackedWeights& weights);

}  // namespace hekla::kernels
