// PyTorch does not check a sparse tensor's indices when it is made, so operators that use them do.
#pragma once

#include <ATen/core/Tensor.h>

namespace hekla::aten {

// Parts of the wrong size raise at once, and bad indices at the next wait. They may be repeated or
// out of order. Any argument but a sparse tensor on the device is passed over.
void check_sparse(const at::Tensor& tensor);
inline void check_sparse(const auto& /*argument*/) {}

}  // namespace hekla::aten
