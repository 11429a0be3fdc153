// The checks that every registered operator makes of its arguments.
#pragma once

#include <ATen/core/IListRef.h>
#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>

#include <optional>

namespace hekla::aten {

// Whether kernels can compute with `type`.
bool is_computable(at::ScalarType type);

class Arguments {
 public:
  // With `needs_one_device`, tensors on different devices raise.
  template <class... Values>
  explicit Arguments(bool needs_one_device, const Values&... values)
      : needs_one_device_(needs_one_device) {
    (visit(values), ...);
  }

  // False if some argument has a dtype that kernels cannot compute with.
  [[nodiscard]] bool are_computable() const { return !has_foreign_dtype_; }

 private:
  void visit(const at::Tensor& tensor);
  void visit(at::ScalarType type);
  void visit(const at::Scalar& scalar) { has_foreign_dtype_ |= scalar.isComplex(); }
  void visit(at::TensorList tensors);
  void visit(const at::ITensorListRef& tensors);
  void visit(const c10::List<std::optional<at::Tensor>>& tensors);

  template <class T>
  void visit(const std::optional<T>& value) {
    if (value) visit(*value);
  }
  template <class T>
  void visit(const T& /*value*/) {}

  bool needs_one_device_;
  bool has_foreign_dtype_ = false;
  std::optional<c10::Device> first_device_;
};

}  // namespace hekla::aten
