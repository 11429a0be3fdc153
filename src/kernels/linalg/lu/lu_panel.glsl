// Gaussian elimination of a panel, with partial pivoting. panel.glsl divides the work.
//
// A workgroup's summary is the row that it nominates as the next pivot's, and that row's number.

#include "kernels/linalg/core/candidates.glsl"

struct Parameters {
  Matrix panel;
  Matrix summaries;
  Matrix pivots;  // Of the whole matrix, in which the panel begins `offset` rows down.
  Matrix info;
  int offset;
  int swaps_rows;
  int step;
  int groups;
};
#include "gpu/compiler/parameters.glsl"
#include "kernels/linalg/core/panel.glsl"
#include "kernels/linalg/lu/pivots.glsl"

// The pivot's row and the row that it trades places with, for even and for odd steps.
shared Number pivot_rows[2][TILE];
shared Number top_rows[2][TILE];

// Lets the chunk's rows compete with `best`, and shares those of the two rows that are in it.
void nominate(int step, inout Candidate best) {
  if (COLUMN == step) {
    Candidate own = NOBODY;
    FOR_ITEMS own = better_of(own, candidate_at(step, ROW, items[item]));
    candidates[MEMBER] = own;
  }
  barrier();
  for (int member = 0; member < TEAM; ++member) best = better_of(best, candidates[member]);
  FOR_ITEMS {
    if (ROW == best.row) pivot_rows[step & 1][COLUMN] = items[item];
    if (ROW == step) top_rows[step & 1][COLUMN] = items[item];
  }
}

void eliminate(int step, int pivot_row) {
  share_column(step);
  if (THREAD < HEIGHT) {
    const Number value =
        first_row + THREAD == pivot_row ? top_rows[step & 1][step] : current[THREAD];
    current[THREAD] = is_zero(value) ? value : over(value, pivot_rows[step & 1][step]);
  }
  barrier();
  const Number in_pivot_row = pivot_rows[step & 1][COLUMN];
  const Number in_top_row = top_rows[step & 1][COLUMN];
  FOR_ITEMS {
    Number value = ROW == pivot_row ? in_top_row : items[item];
    if (ROW > step && COLUMN > step) value = minus_product(value, current[PLACE], in_pivot_row);
    if (ROW > step && COLUMN == step) value = current[PLACE];
    items[item] = ROW == step ? in_pivot_row : value;
  }
}

#define NOMINEE_IN(summary) IntegerCell(address_of(parameters.summaries, TILE, summary))

// Picks among the workgroups' nominees, and shares the two rows.
Candidate elect(int step) {
  if (THREAD < parameters.groups) {
    const int summary = summary_of(step, THREAD);
    candidates[THREAD] =
        candidate_at(step, NOMINEE_IN(summary).value, load(parameters.summaries, step, summary));
  }
  barrier();
  Candidate best = NOBODY;
  for (int group = 0; group < parameters.groups; ++group) best = better_of(best, candidates[group]);
  if (THREAD < TILE) {
    const int winner = best.row / HEIGHT % parameters.groups;
    pivot_rows[step & 1][THREAD] = load(parameters.summaries, THREAD, summary_of(step, winner));
    top_rows[step & 1][THREAD] = load(parameters.summaries, THREAD, top_row_of(step));
  }
  return best;
}

void main() {
  const int group = select_matrix(group_index(), parameters.groups);
  const int step = parameters.step;
  const int next = step + 1;
  Candidate pivot = NOBODY;
  if (step >= 0) {
    pivot = elect(step);
    if (group == 0 && THREAD == 0) record(step, pivot);
  }

  Candidate best = NOBODY;
  FOR_CHUNKS(group) {
    load_chunk();
    if (step >= 0) {
      eliminate(step, pivot.row);
      store_chunk();
    }
    if (next < step_count()) nominate(next, best);
    barrier();
  }

  if (next == step_count() || THREAD >= TILE) return;
  const int summary = summary_of(next, group);
  store(parameters.summaries, THREAD, summary, best.row < 0 ? ZERO : pivot_rows[next & 1][THREAD]);
  if (THREAD == 0) NOMINEE_IN(summary).value = best.row;
  if (group == 0) store(parameters.summaries, THREAD, top_row_of(next), top_rows[next & 1][THREAD]);
}
