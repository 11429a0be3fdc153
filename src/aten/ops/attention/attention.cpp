#include "generated/attention.h"

#include <ATen/Context.h>
#include <ATen/DimVector.h>
#include <ATen/ExpandUtils.h>
#include <ATen/SDPBackend.h>
#include <ATen/core/grad_mode.h>
#include <ATen/native/transformers/attention.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <cmath>

#include "aten/core/arguments.h"
#include "aten/core/operands.h"
#include "aten/device/allocator.h"
#include "kernels/attention/attention.h"

namespace hekla::aten::ops {
namespace {

at::DimVector with_last_size(const at::Tensor& tensor, int64_t size) {
  at::DimVector sizes(tensor.sizes());
  sizes.back() = size;
  return sizes;
}

// The rest goes to PyTorch's composite, which also runs on the device and has the error messages.
bool has_kernel(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                const std::optional<at::Tensor>& mask, double dropout, bool shares_heads) {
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

// As (batch, head, position, feature). Only more than four dimensions can need a copy.
at::Tensor in_four_dims(const at::Tensor& tensor) {
  return tensor.dim() > 4 ? tensor.flatten(0, -4) : tensor;
}

kernels::View four_dim_view(const at::Tensor& tensor) {
  kernels::View view = view_of(tensor);
  while (view.rank() < 4) view = view.unsqueeze(0);
  return view;
}

// Heads that were split from one projection stay side by side, so that joining them needs no copy.
// The compiler's fake kernels call this too, so sizes may be symbolic.
at::Tensor new_like(const at::Tensor& model, c10::SymInt features) {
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

TORCH_LIBRARY_FRAGMENT(_hekla, library) { library.def("new_attention_result", &new_like); }

// One call's tensors, which it keeps alive, as the kernels take them.
class Call {
 public:
  Call(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
       const at::Tensor& mask, double dropout, bool is_causal, std::optional<double> scale) {
    TORCH_CHECK(
        has_kernel(query, key, value, mask.defined() ? mask.detach() : mask, dropout, true),
        "These operands do not suit the attention kernels. Use scaled_dot_product_attention.");
    attention_.query = view(query);
    attention_.key = view(key);
    attention_.value = view(value);
    if (mask.defined()) attention_.mask = view(mask.expand(with_last_size(query, key.size(-2))));
    attention_.scale = scale.value_or(1 / std::sqrt(static_cast<double>(query.size(-1))));
    attention_.is_causal = is_causal;
    attention_.dropout = dropout;
  }

  kernels::View view(const at::Tensor& tensor) {
    return four_dim_view(held_.emplace_back(in_four_dims(tensor)));
  }

  const kernels::Attention& with_results(const at::Tensor& output, const at::Tensor& log_sums,
                                         const at::Tensor& dropout_seed) {
    attention_.output = view(output);
    attention_.log_sums = view(log_sums.unsqueeze(-1).contiguous()).select(3, 0);
    if (attention_.dropout == 0) return attention_;
    if (dropout_seed.is_cpu()) {
      attention_.dropout_seed = static_cast<uint64_t>(dropout_seed.item<int64_t>());
    } else {
      TORCH_CHECK(dropout_seed.numel() == 1 && dropout_seed.scalar_type() == at::kLong,
                  "The seed of attention's dropout must be one int64.");
      attention_.stored_dropout_seed = view_of(dropout_seed);
    }
    return attention_;
  }

 private:
  c10::SmallVector<at::Tensor, 10> held_;
  kernels::Attention attention_{};
};

// It is on the device, so that each replay of a graph can draw another. Without dropout it is not
// set.
at::Tensor new_dropout_seed(const at::Tensor& query, double dropout) {
  at::Tensor seed = allocate_tensor({}, {}, at::kLong, query.device());
  return dropout == 0 ? seed : seed.random_();
}

[[maybe_unused]] const bool kIsRegistered =
    (at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(ops::_fused_sdp_choice), true);

}  // namespace

int64_t _fused_sdp_choice(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                          const std::optional<at::Tensor>& attn_mask, double dropout_p,
                          bool is_causal, std::optional<double> /*scale*/, bool enable_gqa) {
  const at::Context& context = at::globalContext();
  const bool is_allowed = context.userEnabledFlashSDP() || context.userEnabledMemEfficientSDP() ||
                          !context.userEnabledMathSDP();
  const bool is_fused = is_allowed && !(is_causal && attn_mask) &&
                        has_kernel(query, key, value, attn_mask, dropout_p, enable_gqa);
  return static_cast<int64_t>(is_fused ? at::SDPBackend::overrideable : at::SDPBackend::math);
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, c10::SymInt, c10::SymInt, at::Tensor,
           at::Tensor, at::Tensor>
_scaled_dot_product_fused_attention_overrideable(const at::Tensor& query, const at::Tensor& key,
                                                 const at::Tensor& value,
                                                 const std::optional<at::Tensor>& attn_bias,
                                                 double dropout_p, bool is_causal,
                                                 bool /*return_debug_mask*/,
                                                 std::optional<double> scale) {
  Call call(query, key, value, attn_bias.value_or(at::Tensor()), dropout_p, is_causal, scale);
  const at::Tensor output = new_like(query, value.size(-1));
  const at::Tensor log_sums = at::empty(
      query.sizes().slice(0, query.dim() - 1),
      query.options().dtype(query.scalar_type() == at::kDouble ? at::kDouble : at::kFloat));
  const at::Tensor seed = new_dropout_seed(query, dropout_p);
  kernels::attend(call.with_results(output, log_sums, seed));
  return {output, log_sums, {}, {}, query.size(-2), key.size(-2), seed, seed, {}};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor>
_scaled_dot_product_fused_attention_overrideable_backward(
    const at::Tensor& grad_out, const at::Tensor& query, const at::Tensor& key,
    const at::Tensor& value, const at::Tensor& attn_bias, std::array<bool, 4> grad_input_mask,
    const at::Tensor& out, const at::Tensor& logsumexp, const at::Tensor& /*cum_seq_q*/,
    const at::Tensor& /*cum_seq_k*/, int64_t /*max_q*/, int64_t /*max_k*/, double dropout_p,
    bool is_causal, const at::Tensor& philox_seed, const at::Tensor& /*philox_offset*/,
    std::optional<double> scale) {
  if (!grad_out.defined()) return {};
  TORCH_CHECK(
      !grad_input_mask[3] || !attn_bias.defined(),
      "The attention kernel has no gradient for its mask. Use scaled_dot_product_attention.");
  Call call(query, key, value, attn_bias, dropout_p, is_causal, scale);
  const at::DimVector sizes = with_last_size(query, value.size(-1));
  for (const at::Tensor* each : {&grad_out, &out}) {
    TORCH_CHECK(each->sizes() == at::IntArrayRef(sizes) && each->dtype() == query.dtype() &&
                    logsumexp.sizes() == each->sizes().slice(0, query.dim() - 1),
                "The output of attention and its gradient must have the size ",
                at::IntArrayRef(sizes));
  }
  const at::Tensor grad_query = new_like(query, query.size(-1));
  const at::Tensor grad_key = new_like(key, key.size(-1));
  const at::Tensor grad_value = new_like(value, value.size(-1));
  kernels::attend_backward(
      call.with_results(out, logsumexp, philox_seed),
      {call.view(grad_out), call.view(grad_query), call.view(grad_key), call.view(grad_value)});
  return {grad_query, grad_key, grad_value, {}};
}

}  // namespace hekla::aten::ops
