// Flash attention's forward pass: the output and the log sums, with a softmax that runs along as
// the keys stream by.
//
// Finding a row's largest score takes a trip through shared memory. So weights are measured from a
// reference that is raised only when some score passes it by far, which soon becomes rare.

#define TENSORS \
  Tensor query; \
  Tensor key;   \
  Tensor value; \
  Tensor result;
#include "kernels/attention/flash.glsl"
#include "kernels/glsl/maths.glsl"

// In powers of two: the largest weight must fit float16.
const float kMostExcess = 8;
const float kLargestFloat = 3.4028234663852886e38;

Sums outputs[DOWN][FEATURE_SUMS];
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
    const Sums row_peaks = combine_rows(peaks[down], false);
    FOR_EACH_ELEMENT(element) {
      const float shift = min(shifts[down][element], row_peaks[element] * -scale);
      const float shrink = exp2(IN_POWERS(shift - shifts[down][element]));
      shifts[down][element] = shift;
      totals[down][element] *= shrink;
      FOR(part, FEATURE_SUMS) outputs[down][part][element] *= shrink;
    }
  }
}

void finish_rows(const int down, uint head, int first_row) {
  Sums shares = combine_rows(totals[down], true);
  FOR_EACH_ELEMENT(element) {
    const float total = shares[element];
    const int row = first_row + row_of(element);
    if (column_of(element) == 0 && row < parameters.queries) {
      const float log_sum = log2(total) * (1 / kLog2E) - shifts[down][element] * (1 / kScorePerLog);
      STORE(f32, parameters.log_sums, first_query_of(head) + row,
            is_nonzero(total) ? log_sum : 0.0);
    }
    shares[element] = is_nonzero(total) ? parameters.kept_scale * quick_reciprocal(total) : 0;
  }
  FOR(part, FEATURE_SUMS) {
    store_rows(scale_sums(outputs[down][part], shares), parameters.result, head, first_row,
               parameters.queries, part, parameters.value_features);
  }
}

void main() {
  uint head;
  const int first_row = choose_rows(parameters.key_heads * parameters.shared_heads, true, head);
  const uint key_head = head / parameters.shared_heads;
  const int end_key = keys_seen(first_row / TILE_ROWS * TILE_ROWS + TILE_ROWS);
  fetch_block(parameters.key, parameters.value, key_head, 0, end_key);

  find_places();
  Left queries[DOWN][FEATURE_FACTORS];
  FOR(down, DOWN) {
    load_rows(queries[down], parameters.query, head, first_row + down * MATRIX_M,
              parameters.queries, parameters.key_features);
    shifts[down] = sums_of(kLargestFloat);
    totals[down] = sums_of(0);
    FOR(part, FEATURE_SUMS) outputs[down][part] = sums_of(0);
  }

  // A subgroup past the last query only helps to fetch.
  const int own_end_key = first_row < parameters.queries ? keys_seen(first_row + SUBGROUP_ROWS) : 0;
  [[dont_unroll]] for (int block = 0; block < end_key; block += BLOCK) {
    stash_block();
    barrier();
    fetch_block(parameters.key, parameters.value, key_head, block + BLOCK, end_key);
    const int width = min(BLOCK, own_end_key - block);
    [[dont_unroll]] for (int step = 0; step < width; step += STEP) {
      Sums weights[DOWN][ACROSS];
      multiply_rows(weights, queries, 0, step);
      const float scale = prepare_scores(weights, head, first_row, block + step, false);
      raise_references(weights, scale);
      FOR(down, DOWN)
        FOR(across, ACROSS) FOR_EACH_ELEMENT(element) {
            const float weight =
                exp2(IN_POWERS(fma(weights[down][across][element], scale, shifts[down][element])));
            totals[down][element] += weight;
            const uint row =
                uint(first_query_of(head)) + first_row + down * MATRIX_M + row_of(element);
            const uint key = block + step + across * MATRIX_N + column_of(element);
            weights[down][across][element] = is_kept(parameters.dropout, row, key) ? weight : 0;
          }
      add_weighted(outputs, weights, 1, step);
    }
  }
  FOR(down, DOWN) finish_rows(down, head, first_row + down * MATRIX_M);
}
