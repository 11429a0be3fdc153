// Fills whose values depend on an element's position.
#pragma once

#include <cstdint>

#include "kernels/core/scalar.h"
#include "kernels/core/view.h"

namespace hekla::kernels {

// These outputs have one dimension.
void arange(const View& output, Scalar start, Scalar step);
void linspace(const View& output, double start, double end);
void logspace(const View& output, double start, double end, double base);

void eye(const View& output);

// Copy a batch of matrices with zeros on one side of a diagonal, which is counted upwards.
void lower_triangle(const View& output, const View& input, int64_t diagonal);
void upper_triangle(const View& output, const View& input, int64_t diagonal);

}  // namespace hekla::kernels
