// Moves tensors of any dtype and layout to and from plain bytes on the host.
#pragma once

#include <ATen/core/Tensor.h>

namespace hekla::aten::distributed {

// Room for the elements of `tensors`, which are on one device: pinned, unless that is the CPU.
at::Tensor host_bytes_for(at::TensorList tensors);

// Starts to copy the tensors' elements to the host, in logical order and end to end. The bytes are
// there once the device has done the work recorded so far.
at::Tensor start_download(at::TensorList tensors);

// The reverse. Whatever is recorded on the device afterwards sees the new elements.
void start_upload(at::TensorList tensors, const at::Tensor& bytes);

}  // namespace hekla::aten::distributed
