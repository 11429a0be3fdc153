// Runs of equal elements.
#pragma once

#include <ATen/core/Tensor.h>

namespace hekla::aten {

// True for each element that is the first of its row, or differs from the one before it.
inline at::Tensor run_starts(const at::Tensor& rows) {
  at::Tensor starts = rows.new_ones(rows.sizes(), rows.options().dtype(at::kBool));
  starts.slice(-1, 1).copy_(rows.slice(-1, 1).ne(rows.slice(-1, 0, -1)));
  return starts;
}

}  // namespace hekla::aten
