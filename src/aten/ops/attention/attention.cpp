#include "generated/attention.h"

#include <ATen/Context.h>
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>
#include <torch/library.h>

#include "aten/ops/attention/call.h"
#include "aten/ops/nested/sequences.h"

namespace hekla::aten::ops {
namespace {

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.def("new_attention_result", &new_attention_result);
}

[[maybe_unused]] const bool kIsRegistered =
    (at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(ops::_fused_sdp_choice), true);

}  // namespace

int64_t _fused_sdp_choice(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                          const std::optional<at::Tensor>& attn_mask, double dropout_p,
                          bool is_causal, std::optional<double> scale, bool enable_gqa) {
  const at::Context& context = at::globalContext();
  const bool is_allowed = context.userEnabledFlashSDP() || context.userEnabledMemEfficientSDP() ||
                          !context.userEnabledMathSDP();
  const bool needs_gradient =
      at::GradMode::is_enabled() &&
      (query.requires_grad() || key.requires_grad() || value.requires_grad());
  const bool has_kernel =
      query.is_nested() || key.is_nested() || value.is_nested()
          ? !attn_mask && !needs_gradient && scale.value_or(1) > 0 &&
                can_be_packed(query, key, value)
          : !(is_causal && attn_mask) &&
                has_attention_kernel(query, key, value, attn_mask, dropout_p, enable_gqa);
  return static_cast<int64_t>(is_allowed && has_kernel ? at::SDPBackend::overrideable
                                                       : at::SDPBackend::math);
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, c10::SymInt, c10::SymInt, at::Tensor,
           at::Tensor, at::Tensor>
_scaled_dot_product_fused_attention_overrideable(const at::Tensor& query, const at::Tensor& key,
                                                 const at::Tensor& value,
                                                 const std::optional<at::Tensor>& attn_bias,
                                                 double dropout_p, bool is_causal,
                                                 bool /*return_debug_mask*/,
                                                 std::optional<double> scale) {
  AttentionCall call(query, key, value, attn_bias.value_or(at::Tensor()), dropout_p, is_causal,
                     scale);
  const at::Tensor output = new_attention_result(query, value.size(-1));
  const at::Tensor seed = new_dropout_seed(query, dropout_p);
  const at::Tensor log_sums = call.run(output, seed);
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
  AttentionCall call(query, key, value, attn_bias, dropout_p, is_causal, scale);
  const auto [grad_query, grad_key, grad_value] =
      call.run_backward(grad_out, out, logsumexp, philox_seed);
  return {grad_query, grad_key, grad_value, {}};
}

}  // namespace hekla::aten::ops
