// Granlund and Montgomery's division by multiplication, for dividends that are not negative.
#pragma once

#include <cstdint>

namespace hekla::kernels {

// The low 64 bits of 2^power / divisor + 1.
constexpr uint64_t scaled_reciprocal(uint64_t divisor, int power) {
  const int first = power < 63 ? power : 63;
  uint64_t quotient = (uint64_t{1} << first) / divisor;
  uint64_t rest = (uint64_t{1} << first) % divisor;
  for (int bit = first; bit < power; ++bit) {
    quotient = 2 * quotient + 2 * rest / divisor;
    rest = 2 * rest % divisor;
  }
  return quotient + 1;
}

}  // namespace hekla::kernels
