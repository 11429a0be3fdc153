// Gaussian elimination of a panel that held_panel.glsl holds, with partial pivoting.
//
// Rows only trade their numbers. Each is stored where it was, and a later launch makes the swaps.

#include "kernels/glsl/subgroups.glsl"
#include "kernels/linalg/core/candidates.glsl"

struct Parameters {
  Matrix panel;
  Matrix pivots;  // Of the whole matrix, in which the panel begins `offset` rows down.
  Matrix info;
  int offset;
  int swaps_rows;
  int groups;
};
#include "gpu/compiler/parameters.glsl"
#include "kernels/linalg/core/held_panel.glsl"
#include "kernels/linalg/lu/pivots.glsl"

int numbers[ITEMS];
shared int pivot_origin;

Candidate elect(int step) {
  Candidate own = NOBODY;
  FOR_ITEMS own = better_of(own, candidate_at(step, numbers[item], items[item][0]));
  const Real size = subgroup_max(own.size);
  const int row = int(subgroup_min(own.size == size ? uint(own.row) : ~0u));
  if (subgroupElect()) candidates[gl_SubgroupID] = Candidate(size, row);
  barrier();
  Candidate best = NOBODY;
  UNROLL for (int other = 0; other < WORKGROUP_SIZE / SUBGROUP_SIZE; ++other) {
    best = better_of(best, candidates[other]);
  }
  return best;
}

void main() {
  select_matrix(group_index(), parameters.groups);
  load_panel();
  FOR_ITEMS numbers[item] = ROW;
  [[dont_unroll]] for (int step = 0; step < step_count(); ++step) {
    const Candidate pivot = elect(step);
    FOR_ITEMS {
      if (numbers[item] == pivot.row) {
        FOR_COLUMNS(0) subtracted[column] = items[item][column];
        pivot_origin = ROW;
      }
      numbers[item] =
          numbers[item] == pivot.row ? step : (numbers[item] == step ? pivot.row : numbers[item]);
    }
    barrier();

    if (THREAD == 0) record(step, pivot);
    if (THREAD < TILE)
      store_padded(parameters.panel, pivot_origin, step + THREAD, subtracted[THREAD]);
    Number multipliers[ITEMS];
    FOR_ITEMS {
      const Number value = items[item][0];
      multipliers[item] = is_zero(value) ? value : over(value, subtracted[0]);
      if (numbers[item] > step) store_padded(parameters.panel, ROW, step, multipliers[item]);
    }
    subtract_and_shift(multipliers);
  }
}
