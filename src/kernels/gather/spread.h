// Hands out consecutive elements according to running totals.
#pragma once

#include "kernels/core/view.h"

namespace hekla::kernels {

// In both, `totals` is a dense Int64 vector of inclusive running sums.

// Gives the positions of `output` at which `totals` rises the next element of the vector `source`.
void fill_where_rising(const View& output, const View& totals, const View& source);

// Stores each number n in the dense vector `output`, up to the place totals[n]. Reports a total
// that falls, and with `checks_size` a last one that is not the output's length.
void repeat_numbers(const View& output, const View& totals, bool checks_size);

}  // namespace hekla::kernels
