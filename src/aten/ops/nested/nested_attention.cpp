// Attention over nested tensors of (sequence, head, position, feature), as packed sequences.

#include "generated/nested_attention.h"

#include <ATen/ops/_efficient_attention_forward.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/full.h>

#include <algorithm>

#include "aten/ops/nested/sequences.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;

struct Packed {
  Tensor rows;     // As (1, position, head, feature).
  Tensor lengths;  // On the host.

  [[nodiscard]] Tensor starts() const {
    return at::constant_pad_nd(lengths.cumsum(0), {1, 0}).to(rows.device(), at::kInt);
  }
  [[nodiscard]] int64_t longest() const { return lengths.max().item<int64_t>(); }
};

// A tensor may be dense, and may have one sequence or one head for all.
Packed packed(const Tensor& tensor, int64_t batch, int64_t heads) {
  const Tensor by_position = tensor.transpose(1, 2);
  const int64_t features = tensor.size(3);
  Tensor rows = tensor.is_nested() ? rows_of(by_position, features) : by_position;
  rows = rows.reshape({1, -1, tensor.size(1), features});
  Tensor lengths = tensor.is_nested() ? member_sizes(tensor).select(1, 1)
                                      : at::full({tensor.size(0)}, tensor.size(2), at::kLong);
  if (tensor.size(0) != batch) rows = rows.repeat({1, batch, 1, 1});
  if (tensor.size(1) == 1) rows = rows.expand({-1, -1, heads, -1});
  return {rows, lengths.expand({batch})};
}

}  // namespace

std::tuple<Tensor, Tensor, Tensor, Tensor, c10::SymInt, c10::SymInt, Tensor, Tensor, Tensor>
nested_scaled_dot_product_fused_attention_overrideable(const Tensor& query, const Tensor& key,
                                                       const Tensor& value,
                                                       const std::optional<Tensor>& attn_bias,
                                                       double dropout_p, bool is_causal,
                                                       bool /*return_debug_mask*/,
                                                       std::optional<double> scale) {
  TORCH_CHECK(can_be_packed(query, key, value) && !attn_bias,
              "These nested tensors do not suit the attention kernels. Use "
              "scaled_dot_product_attention.");
  const auto most = [&](int64_t dim) {
    return std::max({query.size(dim), key.size(dim), value.size(dim)});
  };
  const Packed queries = packed(query, most(0), most(1));
  const Packed keys = packed(key, most(0), most(1));
  const Packed values = packed(value, most(0), most(1));
  TORCH_CHECK(keys.lengths.equal(values.lengths),
              "scaled_dot_product_attention: each sequence needs as many values as keys");
  const auto [output, sums, seed, offset, most_queries, most_keys] =
      at::_efficient_attention_forward(queries.rows, keys.rows, values.rows, {}, queries.starts(),
                                       keys.starts(), queries.longest(), keys.longest(), dropout_p,
                                       is_causal ? 1 : 0, /*compute_log_sumexp=*/false, scale);
  const Tensor sizes = at::full({most(0), 3}, most(1), at::kLong);
  sizes.select(1, 0).copy_(queries.lengths);
  sizes.select(1, 2).fill_(value.size(3));
  const Tensor result = nested_from(output, sizes).transpose(1, 2);
  return {result, sums, {}, {}, most_queries, most_keys, seed, offset, {}};
}

}  // namespace hekla::aten::ops
