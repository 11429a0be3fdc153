// Flash attention's backward pass for the keys and values. The queries and the output's gradient
// stream by, for each query head that shares them.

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
#ifdef MASK
#define Statistics vec4
#define STATISTICS(reference, mean, share) vec4(reference, mean, share, 0)
#define SHARE_OF(statistics) statistics.z
#else
#define Statistics vec2
#define STATISTICS(reference, mean, share) vec2(reference, mean)
#define SHARE_OF(statistics) 1.0
#endif
shared Statistics statistics[STATISTICS_PASSES * WORKGROUP_SIZE];
Statistics fetched_statistics[STATISTICS_PASSES];

void fetch_queries(uint head, int first, int end) {
  fetch_block(parameters.query, parameters.given, head, first, end);
  FOR(pass, STATISTICS_PASSES) {
    const int query = first + pass * WORKGROUP_SIZE + int(gl_LocalInvocationIndex);
    // A query beyond the last gets no weight.
    fetched_statistics[pass] = STATISTICS(kInfinity, 0, 0);
    if (query < min(end, first + BLOCK)) {
      const Index row = first_query_of(head) + query;
      fetched_statistics[pass] =
          STATISTICS(LOAD(f32, parameters.log_sums, row), LOAD(f32, parameters.means, row),
                     LOAD(f32, parameters.shares, row));
    }
  }
}

void main() {
  uint key_head;
  const int first_row = choose_rows(parameters.key_heads, false, key_head);
  const int first_query = CAUSAL != 0 ? first_row / TILE_ROWS * TILE_ROWS : 0;
  uint head = key_head * parameters.shared_heads;
  const uint end_head = first_query < parameters.queries ? head + parameters.shared_heads : head;
  fetch_queries(head, first_query, parameters.queries);

  find_places();
  Left keys[DOWN][FEATURE_FACTORS];
  Left values[DOWN][FEATURE_FACTORS];
  Sums key_sums[DOWN][FEATURE_SUMS];
  Sums value_sums[DOWN][FEATURE_SUMS];
  FOR(down, DOWN) {
    const int top = first_row + down * MATRIX_M;
    load_rows(keys[down], parameters.key, key_head, top, parameters.keys, parameters.key_features);
    load_rows(values[down], parameters.value, key_head, top, parameters.keys,
              parameters.value_features);
    FOR(part, FEATURE_SUMS) key_sums[down][part] = value_sums[down][part] = sums_of(0);
  }

  int block = first_query;
  [[dont_unroll]] while (head < end_head) {
    stash_block();
    FOR(pass, STATISTICS_PASSES) {
      statistics[pass * WORKGROUP_SIZE + gl_LocalInvocationIndex] =
          fetched_statistics[pass] * STATISTICS(-kScorePerLog, -1, 1);
    }
    barrier();
    const bool ends_head = block + BLOCK >= parameters.queries;
    const uint next_head = head + uint(ends_head);
    const int next_block = ends_head ? first_query : block + BLOCK;
    fetch_queries(next_head, next_block, next_head < end_head ? parameters.queries : 0);

    const int width = min(BLOCK, parameters.queries - block);
    [[dont_unroll]] for (int step = 0; step < width; step += STEP) {
      Sums weights[DOWN][ACROSS];
      Sums gradients[DOWN][ACROSS];
      multiply_rows(weights, keys, 0, step);
      multiply_rows(gradients, values, 1, step);
      const float scale = prepare_scores(weights, head, first_row, block + step, true);
      FOR(across, ACROSS) FOR_EACH_ELEMENT(element) {
          const int column = step + across * MATRIX_N + column_of(element);
          const Statistics own = statistics[column];
          FOR(down, DOWN) {
            const float weight =
                exp2(IN_POWERS(fma(weights[down][across][element], scale, own.x))) * SHARE_OF(own);
            const bool is_used =
                is_kept(parameters.dropout, uint(first_query_of(head)) + block + column,
                        first_row + down * MATRIX_M + row_of(element));
            weights[down][across][element] = is_used ? weight : 0;
            gradients[down][across][element] =
                weight *
                fma(gradients[down][across][element], is_used ? parameters.kept_scale : 0, own.y);
          }
        }
      add_weighted(value_sums, weights, 1, step);
      add_weighted(key_sums, gradients, 0, step);
    }
    head = next_head;
    block = next_block;
  }
  FOR(down, DOWN)
    FOR(part, FEATURE_SUMS) {
      const int top = first_row + down * MATRIX_M;
      store_rows(scale_sums(key_sums[down][part], parameters.scale), parameters.key_result,
                 key_head, top, parameters.keys, part, parameters.key_features);
      store_rows(scale_sums(value_sums[down][part], parameters.kept_scale), parameters.value_result,
                 key_head, top, parameters.keys, part, parameters.value_features);
    }
}
