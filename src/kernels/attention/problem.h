// The operands of attention.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/core/view.h"

namespace hekla::kernels {

// A query sees only the keys that lie at most so far before and after it. A negative bound is none.
struct Band {
  int64_t before = -1;
  int64_t after = -1;
  bool aligns_ends = false;  // The last query lies at the last key, and not the first at the first.
};

// The positions of a batch of one, cut into sequences that each attend within themselves. The views
// are contiguous int32. Positions outside every sequence are left as they are.
struct Sequences {
  View query_starts;  // These two end with the last sequence's end.
  View key_starts;
  std::optional<View> key_counts;  // Where fewer keys are in use.
  int64_t most_queries;
  int64_t most_keys;
};

// Flex attention's functions of a score and its place. See modifiers.glsl.
struct Modifiers {
  const char* source;
  bool changes_scores;
  std::vector<gpu::Range> operands;
  int64_t summed_operand;  // The one that the scores' gradient adds to, or -1.
  std::vector<int64_t> words;
  // Bytes of (batch, head, query block, key block), as mask_summary.glsl has them.
  View blocks;
  int64_t block_queries;
  int64_t block_keys;
  std::optional<View> maxima;  // For each query's highest score. Laid out as `log_sums`.
};

// Views are (batch, head, position, feature), with any strides. Neighbouring heads of the query may
// share one of the key and value. No view is empty.
struct Attention {
  View query;
  View key;
  View value;
  View output;
  // Contiguous (batch, head, query), in the query's value type. Zero where all keys are masked,
  // or with modifiers -inf, which the backward pass does not take.
  // A mask such as -1e9 on a whole row rounds the sum's logarithm away. So with a mask, the
  // backward pass takes this only for a reference, and finds the sum again.
  View log_sums;
  std::optional<View> mask;  // Added to the scores: (batch, head, query, key).
  double scale;
  bool is_causal;
  double dropout;
  uint64_t dropout_seed;
  gpu::Range stored_dropout_seed;  // In place of that, unless it is empty.
  // These three need suits_flash(), and no `mask` but with the first.
  std::optional<Band> band;
  const Sequences* sequences = nullptr;
  const Modifiers* modifiers = nullptr;

  // Whether scores may be too large for their log sum to be exact.
  [[nodiscard]] bool adjusts_scores() const {
    return mask || (modifiers != nullptr && modifiers->changes_scores);
  }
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
  std::optional<View> log_sums;  // Given too.
};

}  // namespace hekla::kernels
