// Which attention weights are dropped. The host half of dropout.glsl.
#pragma once

#include <cmath>
#include <cstdint>

#include "gpu/launch.h"
#include "kernels/attention/problem.h"

namespace hekla::kernels {

// Defines DROPS, and appends the struct Dropout.
inline void describe_dropout(gpu::Launch& launch, const Attention& attention) {
  const bool is_stored = !attention.stored_dropout_seed.empty();
  if (is_stored) launch.define("SEED_IN_MEMORY", 1).reads(attention.stored_dropout_seed);
  launch.define("DROPS", attention.dropout > 0)
      .push(static_cast<uint32_t>(attention.dropout_seed))
      .push(static_cast<uint32_t>(attention.dropout_seed >> 32))
      .push(static_cast<uint32_t>(std::fmin(std::ldexp(attention.dropout, 32), UINT32_MAX)));
}

// What the weights that are kept are multiplied by.
inline double kept_scale(const Attention& attention) {
  return attention.dropout < 1 ? 1 / (1 - attention.dropout) : 0;
}

}  // namespace hekla::kernels
