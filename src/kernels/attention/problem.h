// The operands of attention.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/core/view.h"

namespace hekla::kernels {

// Views are (batch, head, position, feature), with any strides. Neighbouring heads of the query may
// share one of the key and value. No view is empty.
struct Attention {
  View query;
  View key;
  View value;
  View output;
  // Contiguous (batch, head, query), in the query's value type. Zero where all keys are masked.
  // A mask such as -1e9 on a whole row rounds the sum's logarithm away. So with a mask, the
  // backward pass takes this only for a reference, and finds the sum again.
  View log_sums;
  std::optional<View> mask;  // Added to the scores: (batch, head, query, key).
  double scale;
  bool is_causal;
  double dropout;
  uint64_t dropout_seed;
  gpu::Range stored_dropout_seed;  // In place of that, unless it is empty.

  [[nodiscard]] int64_t batch() const { return query.sizes[0]; }
  [[nodiscard]] int64_t heads() const { return query.sizes[1]; }
  [[nodiscard]] int64_t key_heads() const { return key.sizes[1]; }
  [[nodiscard]] int64_t queries() const { return query.sizes[2]; }
  [[nodiscard]] int64_t keys() const { return key.sizes[2]; }
};

struct AttentionGradients {
  View output;  // Given; the others are filled.
  View query;
  View key;
  View value;
};

}  // namespace hekla::kernels
