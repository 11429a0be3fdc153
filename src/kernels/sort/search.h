// Binary search in sorted rows.
#pragma once

#include <optional>

#include "kernels/core/view.h"

namespace hekla::kernels {

enum class Side : uint8_t { Left, Right };

// Finds where each value would go in its row of `sorted`: before or after its equals. A single row
// serves all values. With `sorter`, a row is sorted when read through those indices.
void search_sorted(Side side, const View& places, const View& values, const View& sorted,
                   const std::optional<View>& sorter);

}  // namespace hekla::kernels
