// Flash attention's backward pass for the keys and values. The queries and the output's gradient
// stream by, for each query head that shares them.

#define ROWS_ARE_KEYS 1
#define IS_BACKWARD
#define TENSORS      \
  Tensor query;      \
  Tensor key;        \
  Tensor value;      \
  Tensor given;      \
  Tensor key_result; \
  Tensor value_result;
#include "kernels/attention/flash.glsl"

#define STATISTICS_PASSES ((BLOCK + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE)

// The reference and the mean of each query of the block, both negated, and with a mask its share.
#ifdef ADJUSTS_SCORES
#define Statistics vec4
#define STATISTICS(reference, mean, share) vec4(reference, mean, share, 0)
#define SHARE_OF(statistics) statistics.z
#else
#define Statistics vec2
#define STATISTICS(reference, mean, share) vec2(reference, mean)
#define SHARE_OF(statistics) 1.0
#endif
shared Statistics statistics[BLOCK];
Statistics fetched_statistics[STATISTICS_PASSES];

void fetch_queries(uint head, int first, int end) {
  fetch_block(parameters.query, parameters.given, head, first, end);
  FOR(pass, STATISTICS_PASSES) {
    const int query = first + pass * WORKGROUP_SIZE + int(gl_LocalInvocationIndex);
    // A query beyond the last gets no weight.
    fetched_statistics[pass] = STATISTICS(kInfinity, 0, 0);
    if (query < min(end, first + BLOCK)) {
      const Index row = first_query_of(batch, head) + query;
      fetched_statistics[pass] =
          STATISTICS(LOAD(f32, parameters.log_sums, row), LOAD(f32, parameters.means, row),
                     LOAD(f32, parameters.shares, row));
    }
  }
}

// Moves on to the first block that the mask does not hide, in this head or a later one.
void skip_hidden(inout uint head, inout int block, uint end_head) {
  while (head < end_head) {
    block = visible_block(head, block);
    if (block < end_column) return;
    ++head;
    block = first_column;
  }
}

void main() {
  uint key_head;
  const int first_row = choose_rows(parameters.key_heads, key_head);
  uint head = key_head * parameters.shared_heads;
  const uint end_head = head + parameters.shared_heads;
  int block = first_column;
  skip_hidden(head, block, end_head);
  fetch_queries(head, block, head < end_head ? end_column : 0);

  prepare_frame();
  Operand keys[DOWN];
  Operand values[DOWN];
  Totals key_sums[DOWN];
  Totals value_sums[DOWN];
  FOR(down, DOWN) {
    const int top = first_row + down * MATRIX_M;
    load_rows(keys[down], parameters.key, key_head, top, KEY_END, parameters.key_features);
    load_rows(values[down], parameters.value, key_head, top, KEY_END, parameters.value_features);
    clear_rows(key_sums[down]);
    clear_rows(value_sums[down]);
  }

  [[dont_unroll]] while (head < end_head) {
    const bool is_mixed = summary_of(head, block) == MIXED;
    uint next_head = head;
    int next_block = block + BLOCK;
    skip_hidden(next_head, next_block, end_head);
    stash_block();
    FOR(pass, STATISTICS_PASSES) {
      const uint column = pass * WORKGROUP_SIZE + gl_LocalInvocationIndex;
      if (column < BLOCK)
        statistics[column] = fetched_statistics[pass] * STATISTICS(-kScorePerLog, -1, 1);
    }
    barrier();
    fetch_queries(next_head, next_block, next_head < end_head ? end_column : 0);

    const int width = min(BLOCK, end_column - block);
    [[dont_unroll]] for (int step = 0; step < width; step += STEP) {
      Sums weights[DOWN][ACROSS];
      Sums gradients[DOWN][ACROSS];
      multiply_rows(weights, keys, 0, step);
      multiply_rows(gradients, values, 1, step);
      const Sums unchanged[DOWN][ACROSS] = weights;
      const float scale = prepare_scores(weights, head, first_row, block + step, is_mixed);
      FOR_EACH_SCORE {
        const Statistics own = statistics[step + SCORE_COLUMN];
        const float weight =
            exp2(IN_POWERS(fma(weights[down][across][element], scale, own.x))) * SHARE_OF(own);
        const uint query = uint(first_query_of(batch, head)) + block + step + SCORE_COLUMN;
        const bool is_used = is_kept(parameters.dropout, query, first_row + SCORE_ROW);
        weights[down][across][element] = is_used ? weight : 0;
        gradients[down][across][element] = weight * fma(gradients[down][across][element],
                                                        is_used ? parameters.kept_scale : 0, own.y);
      }
      unmodify_gradients(gradients, unchanged, head, first_row, block + step);
      add_weighted(value_sums, weights, 1, step);
      add_weighted(key_sums, gradients, 0, step);
    }
    head = next_head;
    block = next_block;
  }
  FOR(down, DOWN) {
    const int top = first_row + down * MATRIX_M;
    scale_rows(key_sums[down], sums_of(parameters.scale));
    scale_rows(value_sums[down], sums_of(parameters.kept_scale));
    store_rows(key_sums[down], parameters.key_result, key_head, top, KEY_END,
               parameters.key_features);
    store_rows(value_sums[down], parameters.value_result, key_head, top, KEY_END,
               parameters.value_features);
  }
}

#include MODIFIERS
