// Every reduction on every dtype, in terms of those that Gloo has.
#pragma once

#include <ATen/core/Tensor.h>

#include <torch/csrc/distributed/c10d/Types.hpp>

namespace hekla::aten::distributed {

// Each rank's tensor is encoded as a term, the terms are combined, and the total is decoded. Only
// the combining may leave the device.
class Reduction {
 public:
  using Operation = c10d::ReduceOp::RedOpType;

  // Raises if `op` means nothing for `dtype`.
  Reduction(c10d::ReduceOp op, at::ScalarType dtype, int ranks);

  // May share memory with `tensor`, which it leaves as it is.
  [[nodiscard]] at::Tensor encode(const at::Tensor& tensor) const;
  // What combines two terms.
  [[nodiscard]] Operation operation() const;
  // Combines terms that are stacked along the first dimension.
  [[nodiscard]] at::Tensor combine(const at::Tensor& terms) const;
  // May overwrite `total`.
  void decode(const at::Tensor& result, const at::Tensor& total) const;

  // Such as "SUM".
  [[nodiscard]] const char* name() const;

 private:
  [[nodiscard]] at::ScalarType term_dtype(at::ScalarType real) const;
  [[nodiscard]] bool flips_sign_bit() const;

  c10d::ReduceOp op_;
  at::ScalarType dtype_;
  int ranks_;
};

}  // namespace hekla::aten::distributed
