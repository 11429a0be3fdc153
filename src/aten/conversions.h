// Casts that involve a complex dtype, an 8-bit float, uint16 or uint32.
#pragma once

#include <ATen/core/Tensor.h>

namespace hekla::aten {

// Both tensors are on one device. Returns false, with nothing done, if it has no kernel for them.
bool try_convert(const at::Tensor& to, const at::Tensor& from);

}  // namespace hekla::aten
