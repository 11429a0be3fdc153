// How exactly float32 factors must be multiplied.
#pragma once

#include <cstdint>

namespace hekla::kernels {

// Reduced is no worse than TF32: each factor keeps 16 bits, as the sum of two bfloat16s, which lets
// the product run on the matrix units. WholeFactors forbids that, but still allows Winograd's
// method.
enum class Precision : uint8_t { Full, WholeFactors, Reduced };

// A small product gains no time from the matrix units, so it keeps all its bits.
constexpr Precision precision_for(Precision allowed, int64_t results, int64_t k) {
  constexpr double kFewestReducedProducts = 1e8;
  const double products = static_cast<double>(results) * static_cast<double>(k);
  return products < kFewestReducedProducts ? Precision::Full : allowed;
}

}  // namespace hekla::kernels
