#include "kernels/attention/attention.h"

#include "kernels/attention/chunked.h"
#include "kernels/attention/flash.h"
#include "kernels/gemm/gemm.h"

namespace hekla::kernels {
namespace {

// Each row of a view as a matrix of its own.
Matrices rows_apart(const View& view) {
  Axis rows;
  for (int dim = 0; dim < 3; ++dim) rows.add({view.sizes[dim], view.strides[dim]});
  return {view, rows, {}, view.rank() == 4 ? Axis(view.sizes[3], view.strides[3]) : Axis()};
}

}  // namespace

void attend(const Attention& attention) {
  // A few queries leave flash attention's tile idle, while a gemm splits their keys.
  constexpr int64_t kFewestFlashQueries = 5;
  constexpr int64_t kMostUnsplitKeys = 256;
  const bool splits_keys =
      attention.queries() < kFewestFlashQueries && attention.keys() > kMostUnsplitKeys;
  if (!splits_keys && can_fuse(attention)) {
    flash_attention(attention);
  } else {
    attend_in_chunks(attention);
  }
}

void attend_backward(const Attention& attention, const AttentionGradients& gradients) {
  // The mean of each row's weight gradients, under its weights, is output · its gradient.
  gpu::Device& device = attention.query.device();
  const Temporary means(device, attention.log_sums.dtype, attention.log_sums.sizes);
  gemm(device, {rows_apart(means.view()), rows_apart(attention.output),
                rows_apart(gradients.output).transposed()});
  if (can_fuse(attention)) {
    flash_attention_backward(attention, gradients, means.view());
  } else {
    attend_backward_in_chunks(attention, gradients, means.view());
  }
}

}  // namespace hekla::kernels
