// Translates PyTorch's ways of indexing for the gather and scatter engine.
#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/gather/lookup.h"

namespace hekla::aten {

// Fixed under torch.use_deterministic_algorithms(True).
kernels::Sequence wanted_sequence();

// An index for each position, along one dimension of a table, as torch.gather has it. `dense` has
// an element at each position and may be larger. A negative index is a fault.
void gather_along(const at::Tensor& dense, const at::Tensor& table, int64_t dim,
                  const at::Tensor& index);
void scatter_along(const at::Tensor& table, int64_t dim, const at::Tensor& index,
                   const at::Tensor& dense, kernels::Action action,
                   kernels::Sequence sequence = wanted_sequence());

// A vector of indices as one for each position of `sizes`, running along `dim`.
at::Tensor index_along(const at::Tensor& index, int64_t dim, at::IntArrayRef sizes);

// How often each of `size` numbers occurs in the vector `index`.
at::Tensor occurrences(const at::Tensor& index, int64_t size);

// `value` at every position of `sizes`, with the dtype and device of `model`.
at::Tensor constant_like(const at::Tensor& model, const at::Scalar& value, at::IntArrayRef sizes);

// A tensor's memory under other sizes and strides: as its own dtype for an action that computes,
// and otherwise as bits_of gives it. To be summed, a complex tensor gains a dimension for its
// parts.
kernels::View restrided(const at::TensorBase& tensor, const kernels::Dims& sizes,
                        const kernels::Dims& strides, kernels::Action action);

// A stride of `table` in the elements of that view.
int64_t stride_in_view(const at::TensorBase& table, int64_t stride, kernels::Action action);

// Gathers or scatters. Raises if the lookup reaches beyond the storage of `table`.
void run_lookup(const kernels::Lookup& lookup, const at::TensorBase& table,
                const kernels::View& dense, kernels::Action action,
                kernels::Sequence sequence = wanted_sequence());

}  // namespace hekla::aten
