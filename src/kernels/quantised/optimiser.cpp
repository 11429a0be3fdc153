#include "kernels/quantised/optimiser.h"

#include <cmath>

#include "gpu/launch.h"

namespace hekla::kernels {

void step_quantised(const QuantisedStep& step, const View& weights, const View& gradients,
                    std::span<const QuantisedState> states) {
  if (weights.empty()) return;
  constexpr double kOperationsPerWeight = 200;
  gpu::Launch launch(weights.device(), "kernels/quantised/optimiser.glsl", kStateBlock);
  launch.define("RULE", step.rule)
      .define("WEIGHT", glsl_name(weights.dtype))
      .define("STATES", states.size())
      .writes(weights)
      .reads(gradients);
  for (const QuantisedState& state : states)
    launch.writes(state.codes).writes(state.scales).reads(state.values);
  launch.push(weights.numel());
  const auto& betas = step.betas;
  const auto correction = [&](double beta) { return 1 - std::pow(beta, step.number); };
  for (const double number :
       {betas[0], betas[1], betas[2], 1 - betas[0], 1 - betas[1], 1 - betas[2],
        correction(betas[0]), std::sqrt(correction(betas[1])), step.alpha, step.epsilon, step.rate,
        step.decay, step.gradient_scale}) {
    launch.push(static_cast<float>(number));
  }
  launch.computes(weights.numel(), kOperationsPerWeight)
      .dispatch(divide_up(weights.numel(), kStateBlock));
}

}  // namespace hekla::kernels
