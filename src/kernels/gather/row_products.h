// Dot products of chosen rows of two matrices, without storing the rows.
#pragma once

#include "kernels/core/view.h"

namespace hekla::kernels {

// products[n] = left[left_rows[n]] · right[right_rows[n]]. The three vectors are dense, the rows'
// numbers have one dtype, and all else has one floating dtype.
void multiply_rows(const View& products, const View& left, const View& left_rows, const View& right,
                   const View& right_rows);

}  // namespace hekla::kernels
