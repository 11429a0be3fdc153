// Supplies the outputs of PyTorch's structured operators, whose `meta` checks and shapes them.
#pragma once

#include <ATen/TensorIterator.h>
#include <ATen/core/Tensor.h>

#include <array>
#include <type_traits>

#include "aten/core/versions.h"

namespace hekla::aten {

// One output: a new tensor, the caller's `out`, or `self` for an operator that works in place.
class Output {
 public:
  Output() = default;
  static Output out(const at::Tensor& tensor) { return {&tensor, false}; }
  static Output in_place(const at::Tensor& tensor) { return {&tensor, true}; }

  // With `needs_strides`, a caller's tensor in another layout is filled through a stand-in.
  void prepare(at::IntArrayRef sizes, at::IntArrayRef strides, const at::TensorOptions& options,
               bool needs_strides);
  [[nodiscard]] const at::Tensor& get() const {
    return given_ == nullptr || made_.defined() ? made_ : *given_;
  }

  at::Tensor take() { return std::move(made_); }
  void write_back() const;

 private:
  Output(const at::Tensor* given, bool is_in_place) : given_(given), is_in_place_(is_in_place) {}

  const at::Tensor* given_ = nullptr;
  bool is_in_place_ = false;
  at::Tensor made_;
};

template <class Op, size_t Count>
class Structured final : public Op {
 public:
  void set_output_strided(int64_t index, at::IntArrayRef sizes, at::IntArrayRef strides,
                          at::TensorOptions options HEKLA_NAMES_PARAMETER) override {
    outputs[index].prepare(sizes, strides, options, true);
    if constexpr (kIsIterator) {
      Op::set_output_raw_strided(index, sizes, strides, options HEKLA_NAMES_ARGUMENT);
    }
  }

  void set_output_raw_strided(int64_t index, at::IntArrayRef sizes, at::IntArrayRef strides,
                              at::TensorOptions options HEKLA_NAMES_PARAMETER) override {
    outputs[index].prepare(sizes, strides, options, false);
    if constexpr (kIsIterator) {
      Op::set_output_raw_strided(index, sizes, strides, options HEKLA_NAMES_ARGUMENT);
    }
  }

  const at::Tensor& maybe_get_output(int64_t index) override { return outputs[index].get(); }

  std::array<Output, Count> outputs;

 private:
  static constexpr bool kIsIterator = std::is_base_of_v<at::TensorIteratorBase, Op>;
};

}  // namespace hekla::aten
