// Flash attention's backward pass for the queries, as the keys and values stream by.

#define TENSORS \
  Tensor query; \
  Tensor key;   \
  Tensor value; \
  Tensor given; \
  Tensor result;
#include "kernels/attention/flash.glsl"
#include "kernels/glsl/maths.glsl"

void main() {
  uint head;
  const int first_row = choose_rows(parameters.key_heads * parameters.shared_heads, true, head);
  const uint key_head = head / parameters.shared_heads;
  const int end_key = keys_seen(first_row / TILE_ROWS * TILE_ROWS + TILE_ROWS);
  fetch_block(parameters.key, parameters.value, key_head, 0, end_key);

  find_places();
  Left queries[DOWN][FEATURE_FACTORS];
  Left given[DOWN][FEATURE_FACTORS];
  Sums shifts[DOWN];  // The references, negated.
  Sums means[DOWN];
  Sums totals[DOWN];
  Sums sums[DOWN][FEATURE_SUMS];
  FOR(down, DOWN) {
    const int top = first_row + down * MATRIX_M;
    load_rows(queries[down], parameters.query, head, top, parameters.queries,
              parameters.key_features);
    load_rows(given[down], parameters.given, head, top, parameters.queries,
              parameters.value_features);
    shifts[down] = means[down] = totals[down] = sums_of(0);
    FOR_EACH_ELEMENT(element) {
      const Index row = first_query_of(head) + min(top + row_of(element), parameters.queries - 1);
      shifts[down][element] = LOAD(f32, parameters.log_sums, row) * -kScorePerLog;
      means[down][element] = LOAD(f32, parameters.means, row);
    }
    FOR(part, FEATURE_SUMS) sums[down][part] = sums_of(0);
  }

  [[dont_unroll]] for (int block = 0; block < end_key; block += BLOCK) {
    stash_block();
    barrier();
    fetch_block(parameters.key, parameters.value, key_head, block + BLOCK, end_key);
    const int width = min(BLOCK, keys_seen(first_row + SUBGROUP_ROWS) - block);
    [[dont_unroll]] for (int step = 0; step < width; step += STEP) {
      Sums products[DOWN][ACROSS];
      Sums gradients[DOWN][ACROSS];
      multiply_rows(products, queries, 0, step);
      multiply_rows(gradients, given, 1, step);
      const float scale = prepare_scores(products, head, first_row, block + step, false);
      FOR(down, DOWN)
        FOR(across, ACROSS) FOR_EACH_ELEMENT(element) {
            const float weight =
                exp2(IN_POWERS(fma(products[down][across][element], scale, shifts[down][element])));
            totals[down][element] += weight;
            const uint row =
                uint(first_query_of(head)) + first_row + down * MATRIX_M + row_of(element);
            const uint key = block + step + across * MATRIX_N + column_of(element);
            const float kept = is_kept(parameters.dropout, row, key) ? parameters.kept_scale : 0;
            gradients[down][across][element] =
                weight * fma(gradients[down][across][element], kept, -means[down][element]);
          }
      add_weighted(sums, gradients, 0, step);
    }
  }
#ifdef MASK
  FOR(down, DOWN) {
    Sums shares = combine_rows(totals[down], true);
    FOR_EACH_ELEMENT(element) {
      shares[element] = is_nonzero(shares[element]) ? quick_reciprocal(shares[element]) : 0;
      const int row = first_row + down * MATRIX_M + row_of(element);
      if (column_of(element) == 0 && row < parameters.queries) {
        STORE(f32, parameters.shares, first_query_of(head) + row, shares[element]);
      }
    }
    FOR(part, FEATURE_SUMS) sums[down][part] = scale_sums(sums[down][part], shares);
  }
#endif
  FOR(down, DOWN)
    FOR(part, FEATURE_SUMS) {
      store_rows(scale_sums(sums[down][part], parameters.scale), parameters.result, head,
                 first_row + down * MATRIX_M, parameters.queries, part, parameters.key_features);
    }
}
