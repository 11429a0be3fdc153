#include "generated/transformer.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include <array>
#include <cmath>
#include <limits>

#include "aten/core/checks.h"
#include "aten/ops/nested/sequences.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

enum class MaskType : uint8_t { QueryByKey, BatchByKey, Full };

// The keys to leave out, as booleans that broadcast to (batch, head, query, key). As on the CPU,
// any value but zero hides a key: these operators do not add a floating mask to the scores.
Tensor hidden_keys(const Tensor& mask, std::optional<int64_t> type, at::IntArrayRef scores) {
  TORCH_CHECK(type && *type >= 0 && *type <= 2, "A mask needs a mask_type of 0, 1 or 2.");
  Tensor hidden = mask;
  if (mask.dim() == 2 && static_cast<MaskType>(*type) == MaskType::BatchByKey) {
    check_sizes("key_padding_mask", mask, {scores[0], scores[3]});
    hidden = mask.unsqueeze(1).unsqueeze(1);
  } else if (mask.dim() == 2 && static_cast<MaskType>(*type) == MaskType::QueryByKey) {
    check_sizes("attn_mask", mask, scores.slice(2));
  } else {
    check_sizes("mask", mask, scores);
  }
  // The modules expand one mask over the batch and the heads. Converting that would write it out.
  for (int64_t dim = 0; dim < hidden.dim() - 1; ++dim) {
    if (hidden.stride(dim) == 0 && hidden.size(dim) > 1) hidden = hidden.narrow(dim, 0, 1);
  }
  return hidden.to(at::kBool);
}

struct Projection {
  Tensor weight;
  Tensor bias;

  Tensor operator()(const Tensor& input) const { return at::linear(input, weight, bias); }
};

// Attention within each sequence of a batch. Its inputs and outputs are "tokens": a dense batch as
// it is, and a nested one as packed rows, so that only the scores are computed for padding.
class MultiHeadAttention {
 public:
  MultiHeadAttention(const Tensor& batch, int64_t width, int64_t heads, Projection input,
                     Projection output, const std::optional<Tensor>& mask,
                     std::optional<int64_t> mask_type)
      : batch_(batch),
        width_(width),
        heads_(heads),
        input_(std::move(input)),
        output_(std::move(output)) {
    TORCH_CHECK(batch.dim() == 3, "expected 3-D `query`, got ", batch.dim(), "-D tensor");
    TORCH_CHECK(batch.size(2) == width, "passed-in embed_dim ", width,
                " didn't match last dim of query ", batch.size(2));
    TORCH_CHECK(width > 0 && heads > 0 && width % heads == 0,
                "`embed_dim` must divide evenly by `num_heads`");
    check_sizes("qkv_weight", input_.weight, {3 * width, width});
    check_sizes("qkv_bias", input_.bias, {3 * width});
    const bool has_mask = mask && mask->defined();
    if (batch.is_nested()) {
      TORCH_CHECK(!has_mask, "A nested tensor takes no mask: its lengths stand for one.");
      hidden_ = sequences_.emplace(member_sizes(batch), batch.device()).is_padding();
      hidden_ = hidden_.unsqueeze(1).unsqueeze(1);
    } else if (has_mask) {
      check_same_device(batch, *mask);
      hidden_ = hidden_keys(*mask, mask_type, {batch.size(0), heads, batch.size(1), batch.size(1)});
    }
  }

  [[nodiscard]] Tensor tokens_of(const Tensor& batch) const {
    const bool is_alike = batch.is_nested() == batch_.is_nested() &&
                          (batch.is_nested() ? member_sizes(batch).equal(member_sizes(batch_))
                                             : batch.sizes() == batch_.sizes());
    TORCH_CHECK(is_alike, "expected `query`/`key`/`value` shapes to match");
    return sequences_ ? rows_of(batch, width_) : batch;
  }

  [[nodiscard]] Tensor batch_of(const Tensor& tokens) const {
    return sequences_ ? nested_from(tokens, member_sizes(batch_)) : tokens;
  }

  // Queries, keys and values side by side.
  [[nodiscard]] Tensor project(const Tensor& tokens) const { return input_(tokens); }
  [[nodiscard]] Tensor project(const std::array<Tensor, 3>& tokens) const {
    std::array<Tensor, 3> parts;
    for (int64_t part = 0; part < 3; ++part) {
      parts[part] = at::linear(tokens[part], input_.weight.narrow(0, part * width_, width_),
                               input_.bias.narrow(0, part * width_, width_));
    }
    return at::cat(parts, -1);
  }

  [[nodiscard]] Tensor attend(const Tensor& projected) const {
    const auto [query, key, value] = split_heads(projected);
    std::optional<Tensor> bias;
    if (hidden_.defined())
      bias = query.new_zeros(hidden_.sizes()).masked_fill_(hidden_, -kInfinity);
    const Tensor mixed = at::scaled_dot_product_attention(query, key, value, bias);
    // A query with no key left gets zeros from that operator, and NaN from this one on the CPU.
    if (bias && !sequences_) mixed.masked_fill_(hidden_.all(-1, /*keepdim=*/true), kNaN);
    return join_heads(mixed);
  }

  // Also returns the weights, as (batch, head, query, key).
  [[nodiscard]] std::pair<Tensor, Tensor> attend_with_weights(const Tensor& projected) const {
    const auto [query, key, value] = split_heads(projected);
    const double scale = 1 / std::sqrt(static_cast<double>(query.size(-1)));
    Tensor weights = query.mul(scale).matmul(key.mT());
    if (hidden_.defined()) weights.masked_fill_(hidden_, -kInfinity);
    weights = weights.softmax(-1);
    if (sequences_) weights.masked_fill_(hidden_.mT(), 0);
    return {join_heads(weights.matmul(value)), weights};
  }

 private:
  [[nodiscard]] std::array<Tensor, 3> split_heads(const Tensor& projected) const {
    const Tensor batch = sequences_ ? sequences_->padded(projected) : projected;
    const Tensor parts = batch.unflatten(2, {3, heads_, width_ / heads_}).permute({2, 0, 3, 1, 4});
    return {parts[0], parts[1], parts[2]};
  }

  [[nodiscard]] Tensor join_heads(const Tensor& mixed) const {
    const Tensor batch = mixed.transpose(1, 2).flatten(2);
    return output_(sequences_ ? sequences_->packed(batch) : batch);
  }

  Tensor batch_;
  int64_t width_;
  int64_t heads_;
  Projection input_;
  Projection output_;
  std::optional<Sequences> sequences_;
  Tensor hidden_;
};

}  // namespace

std::tuple<Tensor, Tensor> _native_multi_head_attention(
    const Tensor& query, const Tensor& key, const Tensor& value, int64_t embed_dim,
    int64_t num_head, const Tensor& qkv_weight, const Tensor& qkv_bias, const Tensor& proj_weight,
    const Tensor& proj_bias, const std::optional<Tensor>& mask, bool need_weights,
    bool average_attn_weights, std::optional<int64_t> mask_type) {
  const MultiHeadAttention attention(query, embed_dim, num_head, {qkv_weight, qkv_bias},
                                     {proj_weight, proj_bias}, mask, mask_type);
  const std::array tokens{attention.tokens_of(query), attention.tokens_of(key),
                          attention.tokens_of(value)};
  if (query.numel() == 0) return {query.clone(), {}};
  const Tensor projected = query.is_same(key) && key.is_same(value) ? attention.project(tokens[0])
                                                                    : attention.project(tokens);
  if (!need_weights) return {attention.batch_of(attention.attend(projected)), {}};
  const auto [output, weights] = attention.attend_with_weights(projected);
  return {attention.batch_of(output), average_attn_weights ? weights.mean(1) : weights};
}

Tensor _transformer_encoder_layer_fwd(
    const Tensor& src, int64_t embed_dim, int64_t num_heads, const Tensor& qkv_weight,
    const Tensor& qkv_bias, const Tensor& proj_weight, const Tensor& proj_bias, bool use_gelu,
    bool norm_first, double eps, const Tensor& norm_weight_1, const Tensor& norm_bias_1,
    const Tensor& norm_weight_2, const Tensor& norm_bias_2, const Tensor& ffn_weight_1,
    const Tensor& ffn_bias_1, const Tensor& ffn_weight_2, const Tensor& ffn_bias_2,
    const std::optional<Tensor>& mask, std::optional<int64_t> mask_type) {
  if (src.numel() == 0) return src.clone();
  const MultiHeadAttention attention(src, embed_dim, num_heads, {qkv_weight, qkv_bias},
                                     {proj_weight, proj_bias}, mask, mask_type);
  const auto attend = [&](const Tensor& tokens) {
    return attention.attend(attention.project(tokens));
  };
  const auto feed_forward = [&](const Tensor& tokens) {
    const Tensor inner = at::linear(tokens, ffn_weight_1, ffn_bias_1);
    return at::linear(use_gelu ? at::gelu(inner) : inner.relu_(), ffn_weight_2, ffn_bias_2);
  };
  const auto residual = [&](const Tensor& tokens, const auto& block, const Tensor& weight,
                            const Tensor& bias) {
    const auto normalise = [&](const Tensor& input) {
      return at::layer_norm(input, {embed_dim}, weight, bias, eps);
    };
    return norm_first ? block(normalise(tokens)).add(tokens) : normalise(block(tokens).add(tokens));
  };
  const Tensor attended = residual(attention.tokens_of(src), attend, norm_weight_1, norm_bias_1);
  return attention.batch_of(residual(attended, feed_forward, norm_weight_2, norm_bias_2));
}

// Queries, keys and values, each as (batch, head, position, feature).
std::tuple<Tensor, Tensor, Tensor> _transform_bias_rescale_qkv(const Tensor& projected,
                                                               const Tensor& bias, int64_t heads) {
  TORCH_CHECK(projected.dim() == 3 && heads > 0 && projected.size(2) % (3 * heads) == 0,
              "_transform_bias_rescale_qkv: cannot split the size ", projected.sizes(),
              " into three parts of ", heads, " heads");
  check_sizes("qkv_bias", bias, projected.size(2));
  const int64_t features = projected.size(2) / (3 * heads);
  const Tensor parts =
      projected.add(bias).unflatten(2, {3, heads, features}).permute({2, 0, 3, 1, 4}).contiguous();
  return {parts[0].div_(std::sqrt(features)), parts[1], parts[2]};
}

}  // namespace hekla::aten::ops
