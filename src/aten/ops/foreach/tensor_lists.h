// Translates the lists of `_foreach_` operators into tables for the kernels.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "gpu/support/fixed_vector.h"
#include "kernels/elementwise/elementwise.h"

namespace hekla::aten {

// Whether a table can hold the tensor as it is: a dense tensor of floats on the device.
bool fits_table(const at::Tensor& tensor);
// Whether `tensor` can share a row with `model`, which fits a table.
bool lies_like(const at::Tensor& tensor, const at::Tensor& model);
// Whether the list is not empty, and fits one table: one dtype on one device.
bool fits_table(at::TensorList list);

gpu::Address checked_address(const at::Tensor& tensor);

// Autograd leaves it to a list operator's kernel to record that it changed its tensors.
void mark_changed(at::TensorList list);

// A `_foreach_` operator as one map function. Its arguments are the operator's, in their order.
class ListMap {
 public:
  template <class... Arguments>
  explicit ListMap(kernels::MapFunction function, const Arguments&... arguments)
      : function_(function) {
    (add(arguments), ...);
  }

  // If not, PyTorch's own loop over the tensors does the work, or says what is wrong.
  [[nodiscard]] bool can_run(bool is_in_place) const;
  [[nodiscard]] std::vector<at::Tensor> run() const;
  void run_in_place() const;

 private:
  void add(at::TensorList list) { lists_.push_back(list); }
  void add(const at::Scalar& scalar) { add(at::ArrayRef<at::Scalar>(scalar), true); }
  void add(at::ArrayRef<at::Scalar> scalars, bool is_shared = false);
  void add(const at::Tensor& shared) { shared_ = &shared; }
  void add(bool /*non_blocking*/) {}

  [[nodiscard]] bool has_independent_rows() const;
  void launch(at::TensorList outputs) const;

  kernels::MapFunction function_;
  gpu::FixedVector<at::TensorList, 3> lists_;
  std::optional<at::ArrayRef<at::Scalar>> scalars_;
  bool has_one_scalar_ = false;
  const at::Tensor* shared_ = nullptr;
};

}  // namespace hekla::aten
