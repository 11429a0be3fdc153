// Turns a chunk's rows of scores into attention weights, and with BACKWARD also turns the weights'
// gradients into the scores'.
//
// TEAM threads share a row: a subgroup or the workgroup. SCORE is the dtype of what is read, and
// WEIGHT of what is written. With CAUSAL a query sees no key beyond its own position.
// With HAS_MASK the backward pass sums the weights again: see Attention::log_sums.

#include "kernels/glsl/subgroups.glsl"
#include "kernels/attention/dropout.glsl"
#include "kernels/glsl/limits.glsl"
#include "kernels/glsl/maths.glsl"

#define Value VALUE_TYPE(SCORE)

struct Parameters {
  uint64_t scores;
  uint64_t weights;
  uint64_t log_sums;
#if BACKWARD
  uint64_t weight_gradients;
  uint64_t score_gradients;
  uint64_t means;
#endif
  uint64_t kept_scale;
  int64_t first_row;
  int64_t first_query;
  int64_t all_queries;
  int64_t keys;
  int64_t pitch;
  uint queries;
  uint rows;
  Dropout dropout;
};
#include "gpu/compiler/parameters.glsl"

#if TEAM > SUBGROUP_SIZE
shared Value shares[2][WORKGROUP_SIZE / SUBGROUP_SIZE];
#endif

Value combine(Value own, const bool is_sum) {
  own = is_sum ? subgroup_sum(own) : subgroup_max(own);
#if TEAM > SUBGROUP_SIZE
  if (subgroupElect()) shares[int(is_sum)][gl_SubgroupID] = own;
  barrier();
  own = shares[int(is_sum)][0];
  for (int other = 1; other < WORKGROUP_SIZE / SUBGROUP_SIZE; ++other) {
    own = is_sum ? own + shares[1][other] : max(own, shares[0][other]);
  }
#endif
  return own;
}

void main() {
  const uint thread = gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID;
  const uint row = group_index() * (WORKGROUP_SIZE / TEAM) + thread / TEAM;
  if (row >= parameters.rows) return;
  const int64_t query = parameters.first_query + row % parameters.queries;
  const int64_t whole_row = parameters.first_row + row % parameters.queries +
                            row / parameters.queries * parameters.all_queries;
  const int64_t seen = CAUSAL != 0 ? min(query + 1, parameters.keys) : parameters.keys;
  const int64_t start = row * parameters.pitch;

#if BACKWARD
  const Value peak = LOAD(SCORE, parameters.log_sums, whole_row);
  const Value mean = LOAD(SCORE, parameters.means, whole_row);
#else
  Value peak = LOWEST(SCORE);
  for (int64_t key = thread % TEAM; key < seen; key += TEAM) {
    peak = max(peak, LOAD(SCORE, parameters.scores, start + key));
  }
  peak = combine(peak, false);
  if (peak == LOWEST(SCORE)) peak = 0;
#endif
#if BACKWARD && !HAS_MASK
  const Value share = 1;
#else
  Value total = 0;
  for (int64_t key = thread % TEAM; key < seen; key += TEAM) {
    total += precise_exp(LOAD(SCORE, parameters.scores, start + key) - peak);
  }
  total = combine(total, true);
  if (!is_nonzero(total)) total = 1;
  if (BACKWARD == 0 && thread % TEAM == 0) {
    STORE(SCORE, parameters.log_sums, whole_row, peak + precise_log(total));
  }
  const Value share = precise_divide(Value(1), total);
#endif

  for (int64_t key = thread % TEAM; key < parameters.keys; key += TEAM) {
    const Value weight =
        key < seen ? precise_exp(LOAD(SCORE, parameters.scores, start + key) - peak) * share : 0;
    const Value kept = is_kept(parameters.dropout, uint(whole_row), uint(key))
                           ? FROM_BITS(SCORE, parameters.kept_scale)
                           : 0;
    STORE(WEIGHT, parameters.weights, start + key, weight * kept);
#if BACKWARD
    const Value gradient = LOAD(SCORE, parameters.weight_gradients, start + key);
    STORE(WEIGHT, parameters.score_gradients, start + key, weight * (gradient * kept - mean));
#endif
  }
}
