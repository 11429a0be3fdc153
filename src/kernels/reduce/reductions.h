// Reductions over any axes. A result may keep the reduced axes, with size 1, or drop them.
#pragma once

#include <optional>

#include "kernels/core/view.h"
#include "kernels/reduce/axes.h"

namespace hekla::kernels {

// Whether the roundings of a plain product of `count` floats could exceed PyTorch's tolerance.
bool is_long_product(DType dtype, int64_t count);

// These convert elements to the result's dtype first. 16-bit floats accumulate in float32. A bias
// gradient is `sum(bias_gradient, output_gradient, Axes::all_but(1))`.
void sum(const View& result, const View& input, Axes axes);
void nan_sum(const View& result, const View& input, Axes axes);
void mean(const View& result, const View& input, Axes axes);
void multiply_out(const View& result, const View& input, Axes axes);
void vector_norm(const View& result, const View& input, Axes axes, double order);
void log_sum_exp(const View& result, const View& input, Axes axes);

// Both views have a last dimension, outside `axes`, for the real and the imaginary part.
void multiply_out_complex(const View& result, const View& input, Axes axes);

// The result is Int64.
void count_nonzero(const View& result, const View& input, Axes axes);
void exclusive_or(const View& result, const View& input, Axes axes);
void all_nonzero(const View& result, const View& input, Axes axes);
void any_nonzero(const View& result, const View& input, Axes axes);
// Whether two views of one shape and dtype differ anywhere. The result is one Bool.
void any_unequal(const View& result, const View& first, const View& second);

enum class Extreme : uint8_t { Least, Greatest };

// NaN beats every number.
void extreme(Extreme which, const View& result, const View& input, Axes axes);
void both_extremes(const View& least, const View& greatest, const View& input, Axes axes);
// A position counts through the reduced axes in row-major order, and is the first among equals.
void locate_extreme(Extreme which, const std::optional<View>& values, const View& positions,
                    const View& input, Axes axes);

enum class Spread : uint8_t { Variance, Deviation };

// Squared distances from the mean are summed, and divided by `divisor`.
void spread(Spread kind, const View& result, const std::optional<View>& means, const View& input,
            Axes axes, double divisor);

}  // namespace hekla::kernels
