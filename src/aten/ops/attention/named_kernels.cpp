#include "generated/named_kernels.h"

#include <ATen/ops/_flash_attention_backward.h>
#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/_jagged_to_padded_dense_forward.h>
#include <ATen/ops/_padded_dense_to_jagged_forward.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <torch/library.h>

#include <cmath>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/ops/attention/call.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using OptionalTensor = std::optional<Tensor>;
using OptionalInt = std::optional<int64_t>;

Tensor given(const OptionalTensor& tensor) { return tensor.value_or(Tensor()); }

// These operators have positions before heads, and packed sequences may have no batch.
Tensor heads_first(const Tensor& tensor) {
  TORCH_CHECK(tensor.dim() == 3 || tensor.dim() == 4, gpu::current_operator(),
              ": expected (batch, position, head, feature), but got ", tensor.sizes());
  return tensor.transpose(-3, -2);
}

// Undefined starts stand for a batch.
struct Packing {
  Tensor query_starts;
  Tensor key_starts;
  Tensor key_counts;
  int64_t most_queries = 0;
  int64_t most_keys = 0;
};

class PackedCall : public AttentionCall {
 public:
  PackedCall(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& bias,
             Packing packing, const kernels::Band& band, double dropout,
             std::optional<double> scale)
      : AttentionCall(heads_first(query), heads_first(key), heads_first(value), bias, dropout,
                      false, scale),
        packing_(std::move(packing)) {
    kernels::Attention& attention = problem();
    const bool is_packed = packing_.query_starts.defined();
    attention.is_causal = !is_packed && band.before < 0 && band.after == 0 &&
                          (!band.aligns_ends || attention.queries() == attention.keys());
    if (!attention.is_causal && (band.before >= 0 || band.after >= 0)) attention.band = band;
    TORCH_CHECK(is_packed || !packing_.key_counts.defined(), gpu::current_operator(),
                ": the numbers of keys in use need cumulative lengths");
    if (!is_packed) return;
    TORCH_CHECK(packing_.key_starts.defined() && attention.batch() == 1 && !bias.defined() &&
                    packing_.most_queries > 0 && packing_.most_keys > 0,
                gpu::current_operator(),
                ": packed sequences need the cumulative and the greatest lengths of queries and "
                "keys, no batch and no bias");
    const int64_t count = packing_.query_starts.numel() - 1;
    TORCH_CHECK(count > 0, gpu::current_operator(), ": there is no sequence");
    sequences_ = {numbers(packing_.query_starts, count + 1),
                  numbers(packing_.key_starts, count + 1),
                  {},
                  std::min(packing_.most_queries, attention.queries()),
                  std::min(packing_.most_keys, attention.keys())};
    if (packing_.key_counts.defined()) sequences_.key_counts = numbers(packing_.key_counts, count);
    attention.sequences = &sequences_;
  }

  // The problem points at a member.
  PackedCall(const PackedCall&) = delete;
  PackedCall& operator=(const PackedCall&) = delete;

  std::tuple<Tensor, Tensor, Tensor> gradients(const Tensor& gradient, const Tensor& output,
                                               const Tensor& log_sums, const Tensor& seed,
                                               const Tensor& log_sums_gradient = {}) {
    const auto [query, key, value] =
        run_backward(heads_first(gradient), heads_first(output), log_sums, seed, log_sums_gradient);
    return {heads_first(query), heads_first(key), heads_first(value)};
  }

 private:
  static kernels::View numbers(Tensor& tensor, int64_t count) {
    check_dtype("lengths", tensor, {at::kInt, at::kLong});
    check_sizes("lengths", tensor, count);
    tensor = tensor.to(at::kInt).contiguous();
    return view_of(tensor);
  }

  Packing packing_;
  kernels::Sequences sequences_{};
};

kernels::Band flash_band(bool is_causal, OptionalInt before, OptionalInt after) {
  return {before.value_or(-1), is_causal ? 0 : after.value_or(-1), /*aligns_ends=*/true};
}

// The mask's type is none, causal from the first position, or causal from the last.
kernels::Band efficient_band(int64_t mask_type, OptionalInt window) {
  TORCH_CHECK(mask_type >= 0 && mask_type <= 2, "invalid value for `custom_mask_type`");
  return {window.value_or(0) - 1, mask_type == 0 ? -1 : 0, mask_type == 2};
}

// Flash attention's random state is two uint64.
Tensor seed_in(const Tensor& state, double dropout) {
  return dropout == 0 ? state : state.view(at::kLong).flatten()[0];
}

// Gives each sequence its pages of a cache, one after another.
void gather_pages(const Tensor& table, Tensor& key, Tensor& value, Packing& packing) {
  TORCH_CHECK(table.dim() == 2 && key.dim() == 4 && packing.key_counts.defined(),
              "A block table needs keys of (page, position, head, feature), and seqused_k.");
  const int64_t length = table.size(1) * key.size(1);
  // The entries behind a sequence's last page may hold anything.
  const Tensor is_unused =
      at::arange(0, length, key.size(1), table.options()).ge(packing.key_counts.unsqueeze(1));
  const Tensor pages = table.masked_fill(is_unused, 0).flatten();
  key = key.index_select(0, pages).flatten(0, 1);
  value = value.index_select(0, pages).flatten(0, 1);
  packing.key_starts = at::arange(table.size(0) + 1, table.options()).mul_(length);
}

// The flash operators have gained arguments in most versions of PyTorch, so they are found by name.
// One that this version lacks is None.
class FlashArguments {
 public:
  FlashArguments(const c10::OperatorHandle& op, torch::jit::Stack& stack)
      : schema_(op.schema()), values_(torch::jit::pop(stack, schema_.arguments().size())) {}

  c10::IValue operator[](const char* name) const {
    const std::optional<int> index = schema_.argumentIndexWithName(name);
    return index ? values_[*index] : c10::IValue();
  }
  [[nodiscard]] Tensor tensor(const char* name) const {
    return given((*this)[name].toOptional<Tensor>());
  }
  [[nodiscard]] double dropout() const { return (*this)["dropout_p"].toDouble(); }

  [[nodiscard]] PackedCall call() const {
    const FlashArguments& self = *this;
    Tensor key = tensor("key");
    Tensor value = tensor("value");
    Packing packing{tensor("cum_seq_q"), tensor("cum_seq_k"), tensor("seqused_k"),
                    self["max_q"].toInt(), self["max_k"].toInt()};
    if (const Tensor table = tensor("block_table"); table.defined())
      gather_pages(table, key, value, packing);
    return {tensor("query"),
            key,
            value,
            {},
            std::move(packing),
            flash_band(self["is_causal"].toBool(), self["window_size_left"].toOptional<int64_t>(),
                       self["window_size_right"].toOptional<int64_t>()),
            dropout(),
            self["scale"].toOptional<double>()};
  }

 private:
  const c10::FunctionSchema& schema_;
  std::vector<c10::IValue> values_;
};

void flash_forward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const gpu::OperatorScope scope("aten::_flash_attention_forward");
  const FlashArguments arguments(op, *stack);
  TORCH_CHECK_NOT_IMPLEMENTED(
      !arguments.tensor("alibi_slopes").defined() && !arguments["return_debug_mask"].toBool(),
      "Flash attention on hekla has no ALiBi and no debug mask. Use flex_attention, or a mask.");
  PackedCall call = arguments.call();
  const Tensor query = arguments.tensor("query");
  const Tensor seed = new_dropout_seed(query, arguments.dropout());
  if (const Tensor out = arguments.tensor("out"); out.defined()) {
    torch::jit::push(*stack, call.run(heads_first(out), seed));
    return;
  }
  const Tensor output =
      new_attention_result(heads_first(query), arguments.tensor("value").size(-1));
  torch::jit::push(*stack, heads_first(output), call.run(output, seed),
                   seed.repeat(2).view(at::kUInt64), query.new_empty({}, at::kUInt64),
                   query.new_empty({0}));
}

void flash_backward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const gpu::OperatorScope scope("aten::_flash_attention_backward");
  const FlashArguments arguments(op, *stack);
  const Tensor output = arguments.tensor("out");
  const Tensor gradient = arguments.tensor("grad_out");
  const auto [query, key, value] = arguments.call().gradients(
      gradient.defined() ? gradient : output.new_zeros(output.sizes()), output,
      arguments.tensor("logsumexp"), seed_in(arguments.tensor("rng_state"), arguments.dropout()),
      arguments.tensor("grad_logsumexp"));
  torch::jit::push(*stack, query, key, value);
}

// Efficient attention has a row of log sums for each sequence and head, padded to this many.
constexpr int64_t kSumsAlignment = 32;

// The scores' gradient, which takes their memory.
Tensor bias_gradient(const Tensor& gradient, const Tensor& query, const Tensor& key,
                     const Tensor& value, const Tensor& bias, const kernels::Band& band,
                     std::optional<double> scale) {
  const auto wide = [](const Tensor& tensor) { return heads_first(tensor).to(at::kFloat); };
  const Tensor scores = wide(query)
                            .matmul(wide(key).mT())
                            .mul_(scale.value_or(1 / std::sqrt(query.size(-1))))
                            .add_(bias);
  const int64_t shift = band.aligns_ends ? scores.size(-1) - scores.size(-2) : 0;
  const Tensor is_seen = scores.new_ones(scores.sizes().slice(2), at::kBool);
  if (band.after >= 0) is_seen.tril_(shift + band.after);
  if (band.before >= 0) is_seen.triu_(shift - band.before);
  const Tensor weights =
      scores.masked_fill_(is_seen.logical_not_(), -INFINITY).softmax(-1).nan_to_num_();
  const Tensor weighted = wide(gradient).matmul(wide(value).mT()).mul_(weights);
  return weighted.sub(weights.mul_(weighted.sum(-1, /*keepdim=*/true)))
      .sum_to_size(bias.sizes())
      .to(bias.dtype());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  for (const char* name :
       {"_flash_attention_forward", "_flash_attention_forward_no_dropout_inplace"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&flash_forward>());
  }
  library.impl("_flash_attention_backward",
               torch::CppFunction::makeFromBoxedFunction<&flash_backward>());
}

}  // namespace

std::tuple<Tensor, Tensor, Tensor, Tensor, c10::SymInt, c10::SymInt> _efficient_attention_forward(
    const Tensor& query, const Tensor& key, const Tensor& value, const OptionalTensor& bias,
    const OptionalTensor& cu_seqlens_q, const OptionalTensor& cu_seqlens_k,
    OptionalInt max_seqlen_q, OptionalInt max_seqlen_k, double dropout_p, int64_t custom_mask_type,
    bool compute_log_sumexp, std::optional<double> scale, const OptionalTensor& seqlen_k,
    OptionalInt window_size) {
  TORCH_CHECK(query.dim() == 4,
              "Efficient attention takes (batch, position, head, feature), but got ",
              query.sizes());
  const Tensor starts = given(cu_seqlens_q);
  const int64_t most_queries = starts.defined() ? max_seqlen_q.value_or(0) : query.size(1);
  const int64_t most_keys = max_seqlen_k.value_or(key.size(1));
  PackedCall call(query, key, value, given(bias),
                  {starts, given(cu_seqlens_k), given(seqlen_k), most_queries, most_keys},
                  efficient_band(custom_mask_type, window_size), dropout_p, scale);
  const Tensor output =
      query.new_empty({query.size(0), query.size(1), query.size(2), value.size(-1)});
  const Tensor seed = new_dropout_seed(query, dropout_p);
  Tensor sums = call.run(heads_first(output), seed);
  const int64_t length = compute_log_sumexp ? kernels::round_up(most_queries, kSumsAlignment) : 0;
  sums =
      starts.defined()
          ? at::_jagged_to_padded_dense_forward(sums[0].t(), {starts}, {length}).mT().contiguous()
          : at::constant_pad_nd(sums, {0, length - most_queries});
  return {output, sums, seed, seed.new_empty({}), most_queries, most_keys};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> _efficient_attention_backward(
    const Tensor& grad_out, const Tensor& query, const Tensor& key, const Tensor& value,
    const OptionalTensor& bias, const Tensor& out, const OptionalTensor& cu_seqlens_q,
    const OptionalTensor& cu_seqlens_k, int64_t max_seqlen_q, int64_t max_seqlen_k,
    const Tensor& logsumexp, double dropout_p, const Tensor& philox_seed,
    const Tensor& /*philox_offset*/, int64_t custom_mask_type, bool bias_requires_grad,
    std::optional<double> scale, OptionalInt /*num_splits_key*/, OptionalInt window_size,
    bool /*shared_storage_dqdkdv*/) {
  if (!grad_out.defined()) return {};
  const Tensor starts = given(cu_seqlens_q);
  const kernels::Band band = efficient_band(custom_mask_type, window_size);
  const Tensor sums = starts.defined() ? at::_padded_dense_to_jagged_forward(
                                             logsumexp.mT(), {starts}, query.size(1))
                                             .t()
                                             .unsqueeze(0)
                                       : logsumexp.narrow(-1, 0, query.size(1));
  const auto [grad_query, grad_key, grad_value] =
      PackedCall(query, key, value, given(bias),
                 {starts, given(cu_seqlens_k), {}, max_seqlen_q, max_seqlen_k}, band, dropout_p,
                 scale)
          .gradients(grad_out, out, sums, philox_seed);
  if (!bias_requires_grad || !given(bias).defined()) return {grad_query, grad_key, grad_value, {}};
  TORCH_CHECK_NOT_IMPLEMENTED(dropout_p == 0,
                              "With dropout, the attention kernels have no gradient for a bias. "
                              "Use scaled_dot_product_attention.");
  return {grad_query, grad_key, grad_value,
          bias_gradient(grad_out, query, key, value, *bias, band, scale)};
}

std::tuple<Tensor, Tensor, Tensor, Tensor, c10::SymInt, c10::SymInt, Tensor, Tensor, Tensor>
_scaled_dot_product_flash_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    double dropout_p, bool is_causal, bool return_debug_mask,
                                    std::optional<double> scale) {
  const auto [output, sums, state, unused, mask] = at::_flash_attention_forward(
      heads_first(query), heads_first(key), heads_first(value), {}, {}, query.size(-2),
      key.size(-2), dropout_p, is_causal, return_debug_mask, scale);
  return {heads_first(output), sums, {}, {}, query.size(-2), key.size(-2), state, unused, mask};
}

std::tuple<Tensor, Tensor, Tensor> _scaled_dot_product_flash_attention_backward(
    const Tensor& grad_out, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& out, const Tensor& logsumexp, const Tensor& /*cum_seq_q*/,
    const Tensor& /*cum_seq_k*/, int64_t max_q, int64_t max_k, double dropout_p, bool is_causal,
    const Tensor& philox_seed, const Tensor& philox_offset, std::optional<double> scale) {
  if (!grad_out.defined()) return {};
  const auto [grad_query, grad_key, grad_value] =
      at::_flash_attention_backward(heads_first(grad_out), heads_first(query), heads_first(key),
                                    heads_first(value), heads_first(out), logsumexp, {}, {}, max_q,
                                    max_k, dropout_p, is_causal, philox_seed, philox_offset, scale);
  return {heads_first(grad_query), heads_first(grad_key), heads_first(grad_value)};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> _scaled_dot_product_efficient_attention(
    const Tensor& query, const Tensor& key, const Tensor& value, const OptionalTensor& attn_bias,
    bool compute_log_sumexp, double dropout_p, bool is_causal, std::optional<double> scale) {
  const auto [output, sums, seed, offset, queries, keys] = ops::_efficient_attention_forward(
      heads_first(query), heads_first(key), heads_first(value), attn_bias, {}, {}, {}, {},
      dropout_p, is_causal ? 1 : 0, compute_log_sumexp, scale, {}, {});
  return {heads_first(output), sums, seed, offset};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> _scaled_dot_product_efficient_attention_backward(
    const Tensor& grad_out, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& attn_bias, const Tensor& out, const Tensor& logsumexp, const Tensor& philox_seed,
    const Tensor& philox_offset, double dropout_p, std::array<bool, 4> grad_input_mask,
    bool is_causal, std::optional<double> scale) {
  if (!grad_out.defined()) return {};
  const auto [grad_query, grad_key, grad_value, grad_bias] = ops::_efficient_attention_backward(
      heads_first(grad_out), heads_first(query), heads_first(key), heads_first(value), attn_bias,
      heads_first(out), {}, {}, query.size(-2), key.size(-2), logsumexp, dropout_p, philox_seed,
      philox_offset, is_causal ? 1 : 0, grad_input_mask[3], scale, {}, {}, false);
  return {heads_first(grad_query), heads_first(grad_key), heads_first(grad_value), grad_bias};
}

}  // namespace hekla::aten::ops
