// Rounding of counts that are not negative.
#pragma once

#include <bit>
#include <cstdint>

namespace hekla::gpu {

constexpr int64_t divide_up(int64_t value, int64_t step) { return (value + step - 1) / step; }

template <class Integer>
constexpr Integer round_up(Integer value, int64_t step) {
  return static_cast<Integer>(divide_up(static_cast<int64_t>(value), step) * step);
}

// The nearest powers of two, which are at least 1.
constexpr int64_t power_above(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}
constexpr int64_t power_below(int64_t value) { return power_above(value / 2 + 1); }

}  // namespace hekla::gpu
