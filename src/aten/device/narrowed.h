// Python's integers, as the runtime takes them.
#pragma once

#include <algorithm>
#include <cstdint>

namespace hekla::aten {

// For an index or a count. A value that an int cannot hold stays out of range, and does not wrap.
inline int narrowed(int64_t value) {
  return static_cast<int>(std::clamp<int64_t>(value, -1, INT32_MAX));
}

}  // namespace hekla::aten
