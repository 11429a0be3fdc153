#include "aten/ops/attention/call.h"

#include <ATen/DimVector.h>
#include <ATen/ExpandUtils.h>
#include <ATen/core/grad_mode.h>

#include <cmath>

#include "aten/core/arguments.h"
#include "aten/core/operands.h"
#include "aten/device/allocator.h"
#include "kernels/attention/attention.h"

namespace hekla::aten {

namespace {

at::DimVector with_last_size(const at::Tensor& tensor, int64_t size) {
  at::DimVector sizes(tensor.sizes());
  sizes.back() = size;
  return sizes;
}

}  // namespace

// The rest goes to PyTorch's composite, which also runs on the device and has the error messages.
bool has_attention_kernel(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                          const std::optional<at::Tensor>& mask, double dropout,
                          bool shares_heads) {
  const int64_t rank = query.dim();
  for (const at::Tensor* each : {&query, &key, &value}) {
    if (each->is_nested() || each->dim() != rank || rank < 2 || each->sym_numel() == 0 ||
        each->device() != query.device() || each->scalar_type() != query.scalar_type()) {
      return false;
    }
  }
  for (int64_t dim = 0; dim < rank - 2; ++dim) {
    const c10::SymInt size = key.sym_size(dim);
    const bool is_shared = dim == rank - 3 && (shares_heads || size == 1);
    if (size != value.sym_size(dim) ||
        (is_shared ? query.sym_size(dim) % size != 0 : query.sym_size(dim) != size)) {
      return false;
    }
  }
  if (mask && mask->defined()) {
    at::SymDimVector scores(query.sym_sizes());
    scores.back() = key.sym_size(-2);
    if (mask->device() != query.device() || (mask->requires_grad() && at::GradMode::is_enabled()) ||
        !at::is_expandable_to(mask->sym_sizes(), scores)) {
      return false;
    }
  }
  return query.sym_size(-1) == key.sym_size(-1) && key.sym_size(-2) == value.sym_size(-2) &&
         dropout >= 0 && dropout <= 1 && query.is_floating_point() &&
         is_computable(query.scalar_type());
}

at::Tensor new_attention_result(const at::Tensor& model, c10::SymInt features) {
  at::SymDimVector sizes(model.sym_sizes());
  sizes.back() = std::move(features);
  const at::SymIntArrayRef strides = model.sym_strides();
  const auto is_inside = [&](int inner, int outer) {
    return TORCH_GUARD_OR_FALSE(strides[inner].sym_lt(strides[outer]));
  };
  if (model.dim() != 4 || !is_inside(1, 2) || !TORCH_GUARD_OR_FALSE(strides[1].sym_ne(0))) {
    return model.new_empty_symint(sizes);
  }
  const c10::SymInt row = sizes[1] * sizes[3];
  if (is_inside(1, 0) && is_inside(0, 2)) {
    return model.new_empty_strided_symint(sizes, {row, sizes[3], sizes[0] * row, 1});
  }
  return model.new_empty_strided_symint(sizes, {sizes[2] * row, sizes[3], row, 1});
}

at::Tensor new_dropout_seed(const at::Tensor& query, double dropout) {
  at::Tensor seed = allocate_tensor({}, {}, at::kLong, query.device());
  return dropout == 0 ? seed : seed.random_();
}

AttentionCall::AttentionCall(const at::Tensor& query, const at::Tensor& key,
                             const at::Tensor& value, const at::Tensor& mask, double dropout,
                             bool is_causal, std::optional<double> scale)
    : inputs_{query, key, value} {
  TORCH_CHECK(
      has_attention_kernel(query, key, value, mask.defined() ? mask.detach() : mask, dropout, true),
      gpu::current_operator(), ": the query ", query.sizes(), ", the key ", key.sizes(),
      " and the value ", value.sizes(),
      " do not suit the attention kernels. They must match, be floating, and have elements. Use "
      "scaled_dot_product_attention.");
  problem_.query = view(query);
  problem_.key = view(key);
  problem_.value = view(value);
  if (mask.defined()) problem_.mask = view(mask.expand(with_last_size(query, key.size(-2))));
  problem_.scale = scale.value_or(1 / std::sqrt(static_cast<double>(query.size(-1))));
  problem_.is_causal = is_causal;
  problem_.dropout = dropout;
}

// As (batch, head, position, feature). Only more than four dimensions can need a copy.
kernels::View AttentionCall::view(const at::Tensor& tensor) {
  kernels::View view =
      view_of(held_.emplace_back(tensor.dim() > 4 ? tensor.flatten(0, -4) : tensor));
  while (view.rank() < 4) view = view.unsqueeze(0);
  return view;
}

kernels::View AttentionCall::view_of_sums(const at::Tensor& sums) {
  const at::Tensor& query = inputs_[0];
  TORCH_CHECK(sums.sizes() == query.sizes().slice(0, query.dim() - 1) &&
                  sums.scalar_type() == c10::promoteTypes(query.scalar_type(), at::kFloat),
              "Attention's log sums must be one float for each query, but have the size ",
              sums.sizes());
  return view(sums.unsqueeze(-1).contiguous()).select(3, 0);
}

void AttentionCall::take_results(const at::Tensor& output, const at::Tensor& log_sums,
                                 const at::Tensor& dropout_seed) {
  const at::DimVector sizes = with_last_size(inputs_[0], inputs_[2].size(-1));
  TORCH_CHECK(output.sizes() == at::IntArrayRef(sizes) && output.dtype() == inputs_[0].dtype(),
              "The output of attention must have the query's dtype and the size ",
              at::IntArrayRef(sizes));
  TORCH_CHECK(kernels::suits_flash(problem_) ||
                  !(problem_.band || problem_.sequences || problem_.modifiers),
              gpu::current_operator(),
              ": this form of attention needs heads of at most 256 features, a positive scale, and "
              "no float64.");
  problem_.output = view(output);
  problem_.log_sums = view_of_sums(log_sums);
  if (problem_.dropout == 0) return;
  TORCH_CHECK(dropout_seed.numel() == 1 && dropout_seed.scalar_type() == at::kLong,
              "The seed of attention's dropout must be one int64.");
  if (dropout_seed.is_cpu()) {
    problem_.dropout_seed = static_cast<uint64_t>(dropout_seed.item<int64_t>());
  } else {
    problem_.stored_dropout_seed = view_of(dropout_seed);
  }
}

at::Tensor AttentionCall::run(const at::Tensor& output, const at::Tensor& dropout_seed) {
  const at::Tensor& query = inputs_[0];
  at::Tensor log_sums =
      allocate_tensor(query.sizes().slice(0, query.dim() - 1), {},
                      c10::promoteTypes(query.scalar_type(), at::kFloat), query.device());
  if (problem_.sequences != nullptr) {
    output.zero_();
    log_sums.zero_();
  }
  take_results(output, log_sums, dropout_seed);
  kernels::attend(problem_);
  return log_sums;
}

std::array<at::Tensor, 3> AttentionCall::run_backward(const at::Tensor& gradient,
                                                      const at::Tensor& output,
                                                      const at::Tensor& log_sums,
                                                      const at::Tensor& dropout_seed,
                                                      const at::Tensor& log_sums_gradient) {
  take_results(output, log_sums, dropout_seed);
  TORCH_CHECK(gradient.sizes() == output.sizes() && gradient.dtype() == output.dtype(),
              "The gradient of attention must have the dtype and the size of its output, ",
              output.sizes());
  std::array<at::Tensor, 3> results;
  for (size_t index = 0; index < results.size(); ++index) {
    results[index] = new_attention_result(inputs_[index], inputs_[index].size(-1));
    if (problem_.sequences != nullptr) results[index].zero_();
  }
  kernels::AttentionGradients gradients{view(gradient), view(results[0]), view(results[1]),
                                        view(results[2])};
  if (log_sums_gradient.defined()) gradients.log_sums = view_of_sums(log_sums_gradient);
  kernels::attend_backward(problem_, gradients);
  return results;
}

}  // namespace hekla::aten
