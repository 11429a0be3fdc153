// Running totals and extremes along one dimension.
#pragma once

#include "kernels/core/view.h"
#include "kernels/reduce/reductions.h"

namespace hekla::kernels {

enum class Scan : uint8_t { Sum, Product, LogSumExp };

// Each output covers its own element and those before it. Elements are first converted to the
// output's dtype, and 16-bit floats accumulate in float32. The output may be the input.
void scan(Scan kind, const View& output, const View& input, int dim);

// NaN beats every number, and the last of equals gives the position.
void scan_extreme(Extreme which, const View& values, const View& positions, const View& input,
                  int dim);

}  // namespace hekla::kernels
