// Pools rows of a table in bags of any length, without storing the rows.
#pragma once

#include <optional>

#include "kernels/core/view.h"

namespace hekla::kernels {

// PyTorch's numbers, and the MODE values of bags.glsl.
enum class BagMode : uint8_t { Sum, Mean, Maximum };

// All dense. Those after the first have the tokens' dtype.
struct PooledBags {
  View pooled;
  View owners;   // Each token's bag.
  View sizes;    // Each bag's tokens, less those for the padding row.
  View winners;  // The row behind each maximum; untouched in the other modes.
};

// The vectors `tokens`, `starts` and `factors` are dense. A bag ends at the next start, and the
// last one with the tokens.
void pool_bags(const PooledBags& results, BagMode mode, const View& table, const View& tokens,
               const View& starts, const std::optional<View>& factors, int64_t padding_row);

}  // namespace hekla::kernels
