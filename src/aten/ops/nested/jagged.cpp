#include "generated/jagged.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/searchsorted.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "aten/core/checks.h"
#include "gpu/support/error.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;

// Where each member's rows start, and then where the last one's end.
Tensor bounds_of(at::TensorList offsets, const Tensor& rows) {
  TORCH_CHECK(offsets.size() == 1, gpu::current_operator(),
              ": only a single jagged dimension is supported, but got ", offsets.size());
  TORCH_CHECK(offsets[0].dim() == 1 && offsets[0].numel() > 0, gpu::current_operator(),
              ": expected a vector of offsets, but got the size ", offsets[0].sizes());
  check_same_device(rows, offsets[0]);
  return offsets[0].to(at::kLong).contiguous();
}

// Reductions pad with the limits of the dtype, which the double may have rounded outwards.
at::Scalar padding_for(const Tensor& rows, double padding) {
  if (rows.scalar_type() != at::kLong || padding < std::ldexp(1.0, 63)) return padding;
  return std::numeric_limits<int64_t>::max();
}

}  // namespace

Tensor _jagged_to_padded_dense_forward(const Tensor& values, at::TensorList offsets,
                                       at::IntArrayRef max_lengths, double padding) {
  const Tensor bounds = bounds_of(offsets, values);
  TORCH_CHECK(max_lengths.size() == 1 && values.dim() > 0, gpu::current_operator(),
              ": expected rows, and one length to pad them to");
  at::DimVector sizes(values.sizes());
  sizes[0] = max_lengths[0];
  sizes.insert(sizes.begin(), bounds.numel() - 1);
  if (values.numel() == 0) return values.new_full(sizes, padding_for(values, padding));

  const Tensor rows =
      bounds.slice(0, 0, -1).unsqueeze(1).add(at::arange(max_lengths[0], bounds.options()));
  const Tensor is_padding = rows.ge(bounds.slice(0, 1).unsqueeze(1));
  Tensor padded = values.index_select(0, rows.masked_fill_(is_padding, 0).flatten()).view(sizes);
  std::fill(sizes.begin() + 2, sizes.end(), 1);
  return padded.masked_fill_(is_padding.view(sizes), padding_for(values, padding));
}

Tensor _padded_dense_to_jagged_forward(const Tensor& dense, at::TensorList offsets,
                                       std::optional<int64_t> total) {
  const Tensor bounds = bounds_of(offsets, dense);
  TORCH_CHECK(dense.dim() >= 2 && dense.size(0) == bounds.numel() - 1, gpu::current_operator(),
              ": expected a padded batch of ", bounds.numel() - 1, ", but got ", dense.sizes());
  const Tensor rows = at::arange(total ? *total : bounds[-1].item<int64_t>(), bounds.options());
  const Tensor members =
      at::searchsorted(bounds.slice(0, 1), rows, /*out_int32=*/false, /*right=*/true);
  return dense.index(
      c10::List<std::optional<Tensor>>{members, rows.sub(bounds.index_select(0, members))});
}

}  // namespace hekla::aten::ops
