// Flash attention's backward pass for the queries, as the keys and values stream by.

#define ROWS_ARE_KEYS 0
#define IS_BACKWARD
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
  const int first_row = choose_rows(parameters.key_heads * parameters.shared_heads, head);
  const uint key_head = head / parameters.shared_heads;
  const Index first_query = first_query_of(batch, head);
  int block = visible_block(head, first_column);
  fetch_block(parameters.key, parameters.value, key_head, block, end_column);

  prepare_frame();
  Operand queries[DOWN];
  Operand given[DOWN];
  Sums shifts[DOWN];  // The references, negated.
  Sums means[DOWN];
  Sums totals[DOWN];
  Totals sums[DOWN];
  FOR(down, DOWN) {
    const int top = first_row + down * MATRIX_M;
    load_rows(queries[down], parameters.query, head, top, QUERY_END, parameters.key_features);
    load_rows(given[down], parameters.given, head, top, QUERY_END, parameters.value_features);
    shifts[down] = means[down] = totals[down] = sums_of(0);
    FOR_EACH_ELEMENT(element) {
      const Index row = first_query + min(top + row_of(element), parameters.queries - 1);
      shifts[down][element] = LOAD(f32, parameters.log_sums, row) * -kScorePerLog;
      means[down][element] = LOAD(f32, parameters.means, row);
    }
    clear_rows(sums[down]);
  }

  const int end_key = own_end_key(first_row);
  [[dont_unroll]] while (block < end_column) {
    const bool is_mixed = summary_of(head, block) == MIXED;
    const int next_block = visible_block(head, block + BLOCK);
    stash_block();
    barrier();
    fetch_block(parameters.key, parameters.value, key_head, next_block, end_column);
    const int width = min(BLOCK, end_key - block);
    [[dont_unroll]] for (int step = 0; step < width; step += STEP) {
      Sums products[DOWN][ACROSS];
      Sums gradients[DOWN][ACROSS];
      multiply_rows(products, queries, 0, step);
      multiply_rows(gradients, given, 1, step);
      const Sums unchanged[DOWN][ACROSS] = products;
      const float scale = prepare_scores(products, head, first_row, block + step, is_mixed);
      FOR_EACH_SCORE {
        const float weight =
            exp2(IN_POWERS(fma(products[down][across][element], scale, shifts[down][element])));
        totals[down][element] += weight;
        const uint row = uint(first_query) + first_row + SCORE_ROW;
        const float kept = is_kept(parameters.dropout, row, block + step + SCORE_COLUMN)
                               ? parameters.kept_scale
                               : 0;
        gradients[down][across][element] =
            weight * fma(gradients[down][across][element], kept, -means[down][element]);
      }
      unmodify_gradients(gradients, unchanged, head, first_row, block + step);
      add_weighted(sums, gradients, 0, step);
    }
    block = next_block;
  }
  FOR(down, DOWN) {
    const int top = first_row + down * MATRIX_M;
    Sums factors = sums_of(parameters.scale);
#ifdef ADJUSTS_SCORES
    const Sums row_totals = combine_rows(totals[down], true);
    FOR_EACH_ELEMENT(element) {
      const float share =
          is_nonzero(row_totals[element]) ? quick_reciprocal(row_totals[element]) : 0;
      const int row = top + row_of(element);
      if (column_of(element) == 0 && row < QUERY_END)
        STORE(f32, parameters.shares, first_query + row, share);
      factors[element] *= share;
    }
#endif
    scale_rows(sums[down], factors);
    store_rows(sums[down], parameters.result, head, top, QUERY_END, parameters.key_features);
  }
}

#include MODIFIERS
