// Translates tensors into the batches of matrices that linear algebra works on.
#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/linalg/core/matrix.h"

namespace hekla::aten {

namespace linalg = kernels::linalg;

// Raises for dtypes other than float32, float64 and their complex forms.
void check_factorable(const at::Tensor& tensor);
void check_square(const char* function, const at::Tensor& tensor);

// The last two dimensions, the last one, or none, as each member of a batch. The others must fold
// into one stride, as those of PyTorch's results do. Like LAPACK's, these see memory as it is,
// without a lazy conjugation or negation.
linalg::Matrix matrices_of(const at::Tensor& tensor);
linalg::Matrix vectors_of(const at::Tensor& tensor);
linalg::Matrix numbers_of(const at::Tensor& tensor);

// All but the last two dimensions.
at::IntArrayRef batch_of(const at::Tensor& matrices);

// The tensor's memory with the dimensions before its last `kept` broadcast to `batch`, or a copy of
// that if they would not fold into one stride.
at::Tensor as_batch(const at::Tensor& tensor, at::IntArrayRef batch, int64_t kept = 2);

// Uninitialised matrices with dense columns, as LAPACK's results have.
at::Tensor new_matrices(const at::Tensor& like, at::IntArrayRef batch, int64_t rows,
                        int64_t columns, at::ScalarType dtype);

// A broadcast product that neither autocast nor TF32 makes less precise.
at::Tensor exact_product(const at::Tensor& left, const at::Tensor& right);

// Raises unless `out` is on the device of `like`, and has a dtype that `dtype` can be cast to.
void check_result(const char* function, const char* name, const at::Tensor& out,
                  const at::Tensor& like, at::ScalarType dtype);
// Copies a result to an `out` argument, which takes the result's strides if it has to be resized.
void deliver(const at::Tensor& out, const at::Tensor& result);

}  // namespace hekla::aten
