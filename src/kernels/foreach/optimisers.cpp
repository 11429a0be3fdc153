#include "kernels/foreach/optimisers.h"

#include <cmath>

namespace hekla::kernels {

UpdateRule UpdateRule::sgd(double momentum, double dampening, bool nesterov, bool is_first_step) {
  return {"sgd", {momentum, 1 - dampening, is_first_step ? 1.0 : 0.0, nesterov ? 1.0 : 0.0}};
}

UpdateRule UpdateRule::adagrad(double rate_decay, double epsilon) {
  return {"adagrad", {rate_decay, epsilon}};
}

UpdateRule UpdateRule::adam(double beta1, double beta2, double epsilon, bool is_decay_decoupled) {
  return {"adam",
          {1 - beta1, 1 - beta2, std::log(beta1), std::log(beta2), epsilon},
          is_decay_decoupled};
}

void optimise_rows(const Table& table, const UpdateRule& rule, int states,
                   const StepSettings& settings) {
  table.run("kernels/foreach/optimisers.glsl", [&](gpu::Launch& launch) {
    const auto push = [&](Scalar value) { launch.push(value.bits(table.dtype())); };
    launch.define("RULE", rule.name)
        .define("STATES", states)
        .define("HAS_RATE", !settings.device_rate.empty())
        .define("HAS_SCALE", !settings.gradient_scale.empty())
        .define("HAS_SKIP", !settings.skip.empty());
    launch.reads(settings.device_rate).reads(settings.gradient_scale).reads(settings.skip);
    push(settings.rate);
    push(settings.weight_decay);
    for (const double constant : rule.constants) push(constant);
    launch.push<uint32_t>(settings.maximize).push<uint32_t>(rule.is_decay_decoupled);
  });
}

}  // namespace hekla::kernels
