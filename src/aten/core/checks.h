// Checks of arguments and results, for operators that have no `meta` function to make them. Each
// error names the current operator.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

namespace hekla::aten {

void check_same_device(const at::Tensor& first, const at::Tensor& second);
void check_sizes(const char* name, const at::Tensor& tensor, at::IntArrayRef sizes);
void check_dtype(const char* name, const at::Tensor& tensor,
                 std::initializer_list<at::ScalarType> allowed);
// Raises unless `tensor` is floating or of the dtype `also`.
void check_floating(const at::Tensor& tensor, at::ScalarType also = at::kFloat);

// As PyTorch does for the few operators that still write to an expanded tensor.
void warn_of_expansion(const char* name);

// Gives an `out` tensor its sizes, or makes a new tensor on `model`'s device if `out` is undefined.
at::Tensor& prepare_result(at::Tensor& out, at::IntArrayRef sizes, const at::Tensor& model,
                           at::MemoryFormat format = at::MemoryFormat::Contiguous,
                           std::optional<at::ScalarType> dtype = std::nullopt);

}  // namespace hekla::aten
