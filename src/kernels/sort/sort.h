// Stable sorting along one dimension. NaN is greater than every number, and -0 equals 0.
#pragma once

#include "kernels/view.h"

namespace hekla::kernels {

enum class Order : uint8_t { Ascending, Descending };

// Writes the first elements of each sorted row, as many as `values` has room for, and their
// positions in the input. Neither output overlaps the input.
void sort(Order order, const View& values, const View& positions, const View& input, int dim);

}  // namespace hekla::kernels
