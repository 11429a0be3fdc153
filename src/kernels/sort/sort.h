// Stable sorting along one dimension. NaN is greater than every number, and -0 equals 0.
#pragma once

#include "kernels/core/view.h"

namespace hekla::kernels {

enum class Order : uint8_t { Ascending, Descending };

// Writes the first elements of each sorted row, as many as `values` has room for, and their
// positions in the input. Neither output overlaps the input.
void sort(Order order, const View& values, const View& positions, const View& input, int dim);

// A place in a sorted row.
struct Rank {
  // A median is the first NaN if there is one. That of the numbers leaves NaN out.
  enum class Kind : uint8_t { Given, Median, MedianOfNumbers };
  Kind kind;
  int64_t given = 0;
};

// Writes the entry of that rank in each row, as `sort` would place it, to outputs of size 1 along
// `dim`. Returns false, having done nothing, for rows that are better sorted.
bool try_select(Rank rank, const View& values, const View& positions, const View& input, int dim);

}  // namespace hekla::kernels
