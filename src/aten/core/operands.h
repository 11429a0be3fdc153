// Translates PyTorch's tensors, dtypes and scalars for the kernels.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "gpu/device.h"
#include "kernels/core/scalar.h"
#include "kernels/core/view.h"

namespace hekla::aten {

inline constexpr c10::DeviceType kDeviceType = c10::DeviceType::PrivateUse1;

gpu::Device& gpu_of(const at::TensorBase& tensor);

// Empty for dtypes that kernels can only move, such as complex ones.
std::optional<kernels::DType> find_dtype(at::ScalarType type);
kernels::DType dtype_of(at::ScalarType type);

kernels::View view_of(const at::TensorBase& tensor);
// Empty for an absent or undefined tensor.
std::optional<kernels::View> optional_view_of(const at::Tensor& tensor);
std::optional<kernels::View> optional_view_of(const std::optional<at::Tensor>& tensor);
// Any dtype, as integers of its size. A 16-byte dtype gains a last dimension of 2.
kernels::View bits_of(const at::TensorBase& tensor);

// For a generated kernel, whose indices may lead anywhere in the tensor's storage.
gpu::Range reach_of(const at::TensorBase& tensor);

kernels::Scalar scalar_of(const at::Scalar& scalar);

inline kernels::Dims dims_of(at::IntArrayRef values) { return {values.begin(), values.end()}; }

// Raises if the storage has been shrunk under the tensor, which a kernel would then overrun. A lazy
// clone gets memory of its own, so take its address afterwards, unless it `is_only_read`.
void check_storage(const at::TensorBase& tensor, bool is_only_read = false);

}  // namespace hekla::aten
