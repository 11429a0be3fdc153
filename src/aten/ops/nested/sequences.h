// Nested tensors that hold sequences of vectors of one width, as transformers use them.
#pragma once

#include <ATen/core/Tensor.h>

namespace hekla::aten {

// The sizes of a nested tensor's members, one row each. They are kept on the host.
const at::Tensor& member_sizes(const at::Tensor& nested);

// Whether those are the sizes of one or more matrices of one positive width.
bool are_sequences(const at::Tensor& sizes);

// All of a nested tensor's elements, in order, as rows of `width`.
at::Tensor rows_of(const at::Tensor& nested, int64_t width);

// A nested tensor that takes over the storage of `rows`, which must be new.
at::Tensor nested_from(const at::Tensor& rows, const at::Tensor& sizes);

// Whether attention's operands, of which some are nested, differ only in their numbers of
// positions, or by a batch or heads that broadcast, and suit the flash kernels.
bool can_be_packed(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value);

// Moves between packed rows, and a batch of (sequence, position, feature) with padding at the end
// of each sequence.
class Sequences {
 public:
  // The batch has room for the longest sequence, and for at least `length` positions.
  Sequences(const at::Tensor& sizes, at::Device device, int64_t length = 0);

  [[nodiscard]] int64_t length() const { return length_; }
  [[nodiscard]] at::Tensor padded(const at::Tensor& rows, double padding = 0) const;
  [[nodiscard]] at::Tensor packed(const at::Tensor& batch) const;
  // Booleans of (sequence, position).
  [[nodiscard]] at::Tensor is_padding() const;

 private:
  int64_t count_;
  int64_t length_;
  at::Tensor places_;  // Of each packed row, among the rows of the batch.
};

}  // namespace hekla::aten
