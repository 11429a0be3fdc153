#include "aten/ops/nested/sequences.h"

#include <ATen/NestedTensorImpl.h>
#include <ATen/ops/empty.h>

#include <algorithm>

#include "aten/core/arguments.h"
#include "kernels/attention/attention.h"

namespace hekla::aten {

const at::Tensor& member_sizes(const at::Tensor& nested) {
  return at::native::get_nested_tensor_impl(nested)->get_nested_sizes();
}

bool are_sequences(const at::Tensor& sizes) {
  if (!sizes.is_cpu() || sizes.dim() != 2 || sizes.size(0) == 0 || sizes.size(1) != 2) return false;
  const auto table = sizes.accessor<int64_t, 2>();
  for (int64_t member = 0; member < sizes.size(0); ++member) {
    if (table[member][0] < 0 || table[member][1] != table[0][1]) return false;
  }
  return table[0][1] > 0;
}

at::Tensor rows_of(const at::Tensor& nested, int64_t width) {
  const at::Tensor dense = nested.contiguous();
  const at::Tensor buffer = at::native::get_nested_tensor_impl(dense)->get_buffer();
  return buffer.narrow(0, 0, dense.numel()).view({dense.numel() / width, width});
}

at::Tensor nested_from(const at::Tensor& rows, const at::Tensor& sizes) {
  return at::detail::make_tensor<at::native::NestedTensorImpl>(rows.reshape(-1),
                                                               sizes.contiguous());
}

bool can_be_packed(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value) {
  const std::array all{query, key, value};
  const auto is_regular = [&](const at::Tensor& each) {
    if (each.dim() != 4 || each.layout() != at::kStrided || each.numel() == 0) return false;
    const auto* nested = at::native::get_nested_tensor_impl_or_null(each);
    return (nested == nullptr || (nested->opt_size(1) && nested->opt_size(3))) &&
           each.size(3) <= kernels::kMostFlashFeatures && each.dtype() == query.dtype() &&
           each.device() == query.device();
  };
  const auto broadcasts = [&](int64_t dim) {
    const int64_t most = std::max({query.size(dim), key.size(dim), value.size(dim)});
    return std::ranges::all_of(
        all, [&](const at::Tensor& each) { return each.size(dim) == most || each.size(dim) == 1; });
  };
  return std::ranges::all_of(all, is_regular) && broadcasts(0) && broadcasts(1) &&
         query.size(3) == key.size(3) && query.is_floating_point() &&
         is_computable(query.scalar_type()) && query.scalar_type() != at::kDouble;
}

Sequences::Sequences(const at::Tensor& sizes, at::Device device, int64_t length)
    : count_(sizes.size(0)), length_(length) {
  const auto table = sizes.accessor<int64_t, 2>();
  int64_t total = 0;
  for (int64_t member = 0; member < count_; ++member) {
    total += table[member][0];
    length_ = std::max(length_, table[member][0]);
  }
  const at::Tensor places = at::empty({total}, at::kLong);
  auto* next = places.mutable_data_ptr<int64_t>();
  for (int64_t member = 0; member < count_; ++member) {
    for (int64_t step = 0; step < table[member][0]; ++step) *next++ = member * length_ + step;
  }
  places_ = places.to(device);
}

at::Tensor Sequences::padded(const at::Tensor& rows, double padding) const {
  const at::Tensor batch = rows.new_full({count_, length_, rows.size(1)}, padding);
  batch.flatten(0, 1).index_copy_(0, places_, rows);
  return batch;
}

at::Tensor Sequences::packed(const at::Tensor& batch) const {
  return batch.flatten(0, 1).index_select(0, places_);
}

at::Tensor Sequences::is_padding() const {
  const at::Tensor flags = places_.new_ones({count_ * length_}, at::kBool);
  return flags.index_fill_(0, places_, false).view({count_, length_});
}

}  // namespace hekla::aten
