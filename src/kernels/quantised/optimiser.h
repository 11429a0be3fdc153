// The steps of bitsandbytes' 8-bit optimisers. All views are contiguous.
#pragma once

#include <array>
#include <span>

#include "kernels/core/view.h"

namespace hekla::kernels {

// The weights that share a scale, and the values that a state's byte can name.
inline constexpr int64_t kStateBlock = 256;

struct QuantisedState {
  View codes;
  View scales;
  View values;
};

struct QuantisedStep {
  int rule;  // As in optimiser.glsl.
  std::array<double, 3> betas;
  double alpha;
  double epsilon;
  double rate;
  double decay;
  double gradient_scale;
  int64_t number;  // From 1.
};

void step_quantised(const QuantisedStep& step, const View& weights, const View& gradients,
                    std::span<const QuantisedState> states);

}  // namespace hekla::kernels
