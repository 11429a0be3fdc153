#include "generated/rearranging.h"

#include <ATen/WrapDimUtilsMulti.h>
#include <ATen/ops/empty_like.h>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/core/write_out.h"
#include "kernels/elementwise/copy.h"
#include "kernels/gather/concatenate.h"

namespace hekla::aten::ops {

void cat_out(const at::ITensorListRef& tensors, int64_t dim, int64_t /*valid*/,
             bool /*all_contiguous*/, bool /*all_same_dtype*/, bool /*all_same_sizes_and_stride*/,
             at::MemoryFormat /*memory_format*/, const at::Tensor& out) {
  if (out.numel() == 0) return;
  const kernels::View output = bits_of(out);
  if (tensors.size() <= kernels::kFewPieces &&
      std::all_of(tensors.begin(), tensors.end(), [&](const at::Tensor& input) {
        return input.numel() == 0 || input.dtype() == out.dtype();
      })) {
    gpu::FixedVector<kernels::View, kernels::kFewPieces> inputs;
    for (const at::Tensor& input : tensors) {
      if (input.numel() == 0) continue;
      check_same_device(out, input);
      inputs.push_back(bits_of(input));
    }
    if (kernels::concatenate_few(output, static_cast<int>(dim), inputs)) return;
  }
  kernels::Concatenation concatenation(output, static_cast<int>(dim));
  int64_t start = 0;
  for (const at::Tensor& input : tensors) {
    if (input.numel() == 0) continue;
    check_same_device(out, input);
    const int64_t length = input.size(dim);
    if (input.dtype() == out.dtype()) {
      concatenation.add(bits_of(input));
    } else {
      out.narrow(dim, start, length).copy_(input);
      concatenation.skip(length);
    }
    start += length;
  }
  concatenation.flush();
}

at::Tensor flip(const at::Tensor& self, at::IntArrayRef dims) {
  const auto is_flipped = at::dim_list_to_bitset(dims, self.dim());
  at::Tensor out = at::empty_like(self);
  kernels::View input = bits_of(self);
  for (int dim = 0; dim < self.dim(); ++dim) {
    if (is_flipped[dim]) input = input.flip(dim);
  }
  kernels::copy(bits_of(out), input);
  return out;
}

at::Tensor& narrow_copy_out(const at::Tensor& self, int64_t dim, int64_t start, int64_t length,
                            at::Tensor& out) {
  return write_out(out, self.narrow(dim, start, length));
}

}  // namespace hekla::aten::ops
