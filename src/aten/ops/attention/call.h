// What the forms of attention share: the translation of a call for the kernels.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <optional>

#include "kernels/attention/problem.h"

namespace hekla::aten {

bool has_attention_kernel(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                          const std::optional<at::Tensor>& mask, double dropout, bool shares_heads);

// Of the model's sizes but the last. Heads that were split from one projection stay side by side,
// so that joining them needs no copy. The compiler's fake kernels call this too, so sizes may be
// symbolic.
at::Tensor new_attention_result(const at::Tensor& model, c10::SymInt features);

// It is on the device, so that each replay of a graph can draw another. Without dropout it is not
// set.
at::Tensor new_dropout_seed(const at::Tensor& query, double dropout);

// Tensors are (..., head, position, feature). It keeps them alive.
class AttentionCall {
 public:
  AttentionCall(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                const at::Tensor& mask, double dropout, bool is_causal,
                std::optional<double> scale);

  // For the caller to add a band, sequences or modifiers.
  kernels::Attention& problem() { return problem_; }

  // Fills `output`, and returns the log sums.
  at::Tensor run(const at::Tensor& output, const at::Tensor& dropout_seed);
  // Returns the gradients of the query, the key and the value.
  std::array<at::Tensor, 3> run_backward(const at::Tensor& gradient, const at::Tensor& output,
                                         const at::Tensor& log_sums, const at::Tensor& dropout_seed,
                                         const at::Tensor& log_sums_gradient = {});

 private:
  kernels::View view(const at::Tensor& tensor);
  kernels::View view_of_sums(const at::Tensor& sums);
  void take_results(const at::Tensor& output, const at::Tensor& log_sums,
                    const at::Tensor& dropout_seed);

  std::array<at::Tensor, 3> inputs_;
  c10::SmallVector<at::Tensor, 10> held_;
  kernels::Attention problem_{};
};

}  // namespace hekla::aten
