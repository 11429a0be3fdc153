// The out= form of an operator that is composed of others.
#pragma once

#include "aten/core/results.h"

namespace hekla::aten {

// Checks and resizes `out`, and copies into it a result that was computed apart.
inline at::Tensor& write_out(at::Tensor& out, const at::Tensor& result) {
  prepare_out(out, result, result.sizes(), result.scalar_type());
  return out.copy_(result);
}

}  // namespace hekla::aten
