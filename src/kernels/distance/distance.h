// The p-norm distances between every row of one matrix and every row of another.
#pragma once

#include "kernels/core/view.h"

namespace hekla::kernels {

// `left` is (…, P, M), `right` is (…, R, M) and `distances` is (…, P, R). The leading dimensions
// are broadcast. The differences are never stored.
void distances_between(const View& distances, const View& left, const View& right, double order);
// `left_gradient` has the leading dimensions of `distances`.
void distances_backward(const View& left_gradient, const View& gradient, const View& distances,
                        const View& left, const View& right, double order);

}  // namespace hekla::kernels
