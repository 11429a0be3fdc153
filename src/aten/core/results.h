// Shapes and allocates the results of operators that work along dimensions.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "kernels/core/view.h"
#include "kernels/reduce/axes.h"

namespace hekla::aten {

// No dimensions mean all of them. Raises for one that is out of range or repeated.
kernels::Axes axes_of(at::OptionalIntArrayRef dims, const at::Tensor& tensor);
at::DimVector reduced_shape(const at::Tensor& tensor, kernels::Axes axes, bool keepdim);
// The number of elements that are reduced together.
int64_t slice_length(const at::Tensor& tensor, kernels::Axes axes);

// A dimension of `tensor`, counted from the front. A 0-dim tensor is taken to have one.
int wrap_dim(int64_t dim, const at::Tensor& tensor);
// The view that goes with wrap_dim.
kernels::View rows_of(const at::TensorBase& tensor);

// A complex tensor as a real view, with a last dimension for its two parts.
kernels::View pairs_of(const at::Tensor& tensor);
// A real tensor that is zero exactly where this one is.
at::Tensor as_truth(const at::Tensor& tensor);

// Contiguous and uninitialised, on the device of `like`, and of its dtype unless one is given.
at::Tensor new_tensor(const at::Tensor& like, at::IntArrayRef sizes,
                      std::optional<at::ScalarType> dtype = std::nullopt);
// Resizes an `out` argument, and raises if it is on another device or not of `dtype`. Returns
// whether its size changed.
bool prepare_out(const at::Tensor& out, const at::Tensor& like, at::IntArrayRef sizes,
                 at::ScalarType dtype);
// The same for values of the dtype of `like`, and their indices.
void prepare_out(const at::Tensor& values, const at::Tensor& indices, const at::Tensor& like,
                 at::IntArrayRef sizes);

// `input`, or a copy if its last dimension is not dense. An operator that writes a contiguous
// result while it reads rows could otherwise coalesce only one of the two.
at::Tensor with_dense_rows(const at::Tensor& input);

// `input`, or a copy if writing `out` might change it.
at::Tensor apart_from(const at::Tensor& input, const at::Tensor& out);

// Raises as PyTorch's own kernels do for a dtype that they lack.
void check_floating(const at::Tensor& tensor, const char* name);

}  // namespace hekla::aten
