// Products of floating rows (M, K) with the transpose of quantised weights (N, K).
#pragma once

#include "kernels/view.h"

namespace hekla::kernels {

// The weights are Int8, with a scale for each row.
void multiply_by_int8(const View& result, const View& rows, const View& weights,
                      const View& scales);

// A weight is (nibble - 8) × scale + offset, and the high nibble of a byte comes first. `weights`
// is UInt8 (N, groups, bytes in a group), and `scales` and `offsets` are (N, groups).
void multiply_by_int4(const View& result, const View& rows, const View& weights, const View& scales,
                      const View& offsets);

}  // namespace hekla::kernels
