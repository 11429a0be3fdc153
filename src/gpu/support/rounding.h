// Integer division that rounds up, for counts that are not negative.
#pragma once

#include <cstdint>

namespace hekla::gpu {

constexpr int64_t divide_up(int64_t value, int64_t step) { return (value + step - 1) / step; }

template <class Integer>
constexpr Integer round_up(Integer value, int64_t step) {
  return static_cast<Integer>(divide_up(static_cast<int64_t>(value), step) * step);
}

}  // namespace hekla::gpu
