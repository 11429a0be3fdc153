// Flash attention's forward pass: the output and the log sums, with a softmax that runs along as
// the keys stream by. With SPLIT it stores the partial results of merge.glsl in their place.
//
// Finding a row's largest score and rescaling its sums is costly. So weights are measured from a
// reference that is raised only when some score passes it by far, which soon becomes rare.

#define ROWS_ARE_KEYS 0
#define TENSORS \
  Tensor query; \
  Tensor key;   \
  Tensor value; \
  Tensor result;
#include "kernels/attention/flash.glsl"
#include "kernels/glsl/maths.glsl"

// In powers of two: the largest weight must fit float16.
const float kMostExcess = FINDS_MAXIMA != 0 ? 0 : 8;

Totals outputs[DOWN];
Sums shifts[DOWN];  // The references, negated.
Sums totals[DOWN];  // A row's total is spread over its elements.

void raise_references(Sums products[DOWN][ACROSS], float scale) {
  Sums peaks[DOWN];
  float excess = 0;
  FOR(down, DOWN) {
    peaks[down] = products[down][0];
    FOR_EACH_ELEMENT(element) {
      FOR(across, ACROSS - 1) {
        peaks[down][element] = max(peaks[down][element], products[down][across + 1][element]);
      }
      excess = max(excess, fma(peaks[down][element], scale, shifts[down][element]));
    }
  }
  if (!subgroupAny(IN_POWERS(excess) > kMostExcess)) return;
  FOR(down, DOWN) {
    Sums shrinks = combine_rows(peaks[down], false);
    FOR_EACH_ELEMENT(element) {
      const float shift = min(shifts[down][element], shrinks[element] * -scale);
      shrinks[element] = exp2(IN_POWERS(shift - shifts[down][element]));
      shifts[down][element] = shift;
      totals[down][element] *= shrinks[element];
    }
    scale_rows(outputs[down], shrinks);
  }
}

void finish_rows(const int down, uint head, int first_row) {
  Sums shares = combine_rows(totals[down], true);
  FOR_EACH_ELEMENT(element) {
    const float total = shares[element];
    const float reference = shifts[down][element] * (-1 / kScorePerLog);
    const int row = first_row + row_of(element);
    const Index number = first_query_of(result_batch, head) + row;
    const bool stores = column_of(element) == 0 && row < QUERY_END;
#if SPLIT
    if (stores)
      STORE_VECTOR(f32, 2, parameters.log_sums, 2 * number,
                   uvec4(floatBitsToUint(vec2(reference, total)), 0, 0));
    shares[element] = parameters.kept_scale;
#else
    if (stores)
      STORE(f32, parameters.log_sums, number,
            is_nonzero(total) ? log2(total) * (1 / kLog2E) + reference : NO_LOG_SUM);
#if FINDS_MAXIMA
    if (stores) STORE(f32, parameters.maxima, number, is_nonzero(total) ? reference : -kInfinity);
#endif
    shares[element] = is_nonzero(total) ? parameters.kept_scale * quick_reciprocal(total) : 0;
#endif
  }
  scale_rows(outputs[down], shares);
  store_rows(outputs[down], parameters.result, head, first_row, QUERY_END,
             parameters.value_features);
}

void main() {
  uint head;
  const int first_row = choose_rows(parameters.key_heads * parameters.shared_heads, head);
  const uint key_head = head / parameters.shared_heads;
  int block = visible_block(head, first_column);
  fetch_block(parameters.key, parameters.value, key_head, block, end_column);

  prepare_frame();
  Operand queries[DOWN];
  FOR(down, DOWN) {
    load_rows(queries[down], parameters.query, head, first_row + down * MATRIX_M, QUERY_END,
              parameters.key_features);
    shifts[down] = sums_of(kLargestFloat);
    totals[down] = sums_of(0);
    clear_rows(outputs[down]);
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
      Sums weights[DOWN][ACROSS];
      multiply_rows(weights, queries, 0, step);
      const float scale = prepare_scores(weights, head, first_row, block + step, is_mixed);
      raise_references(weights, scale);
      FOR_EACH_SCORE {
        const float weight =
            exp2(IN_POWERS(fma(weights[down][across][element], scale, shifts[down][element])));
        totals[down][element] += weight;
        const uint row = uint(first_query_of(batch, head)) + first_row + SCORE_ROW;
        weights[down][across][element] =
            is_kept(parameters.dropout, row, block + step + SCORE_COLUMN) ? weight : 0;
      }
      add_weighted(outputs, weights, 1, step);
    }
    block = next_block;
  }
  FOR(down, DOWN) finish_rows(down, head, first_row + down * MATRIX_M);
}

#include MODIFIERS
// An epilogue comes last.
#include "kernels/fusion/epilogue.glsl"
