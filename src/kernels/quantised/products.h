// Products of floating rows (M, K) with the transpose of quantised weights (N, K).
#pragma once

#include "kernels/core/view.h"

namespace hekla::kernels {

// The weights are Int8, with a scale for each row.
void multiply_by_int8(const View& result, const View& rows, const View& weights,
                      const View& scales);

// Int32 (N / 8, K / (32 × words), 32, words), in CUDA's order, from UInt8 (N, K / 2) in which the
// high nibble of a byte comes first. Both are contiguous.
void pack_int4(const View& packed, const View& bytes);

// A weight is (nibble - 8) × scale + offset. `grids` is (groups, N, 2), and holds those two.
// `result` is contiguous.
void multiply_by_int4(const View& result, const View& rows, const View& packed, const View& grids);

}  // namespace hekla::kernels
