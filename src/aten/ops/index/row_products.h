// What sampled products and the gradient of a bag's weights share.
#pragma once

#include <ATen/core/Tensor.h>

namespace hekla::aten {

// The vector of left[left_rows[n]] · right[right_rows[n]], for floating matrices.
at::Tensor row_products(const at::Tensor& left, const at::Tensor& left_rows,
                        const at::Tensor& right, const at::Tensor& right_rows);

}  // namespace hekla::aten
