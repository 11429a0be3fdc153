// Computes with dtypes that kernels only store, by putting a dtype that they know in their place.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace hekla::aten {

// uint16, uint32 and uint64 are computed as int64, and 8-bit floats as float32. Returns false, with
// nothing changed, for other dtypes and for an operator whose result that would alter.
bool try_with_stand_ins(const c10::OperatorHandle& op, torch::jit::Stack& stack);

}  // namespace hekla::aten
