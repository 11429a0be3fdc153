// gemv: a product with so few rows that reading the right factor takes most of its time.
//
// A thread sums ROWS × COLUMNS results, and loads the right factor straight into its registers, a
// span of K at a time. TEAM threads share K. They lie NEIGHBOURS apart, and the threads between
// them take the next columns, or with BATCH_FIRST the next matrices. A thread's own columns are one
// vector if the right factor is dense across them, and otherwise lie `slots` apart.

#define GRID_PARAMETERS \
  Index teams;          \
  Divisor slots;        \
  Divisor row_blocks;   \
  Divisor batches;
#define PROLOGUE_WIDTH VECTOR_WIDTH_1
#include "kernels/fusion/prologue_hook.glsl"
// The problem's loads use that.
#include "kernels/gemm/problem.glsl"

#ifdef PACKED_FORMAT
#define SPAN RUN
#define LOADS COLUMNS
#define Loaded Run
#define WEIGHT(loaded, column, place) weight_of(loaded[column], place)
#elif ALONG_K_1
#define SPAN VECTOR_WIDTH_1
#define LOADS COLUMNS
#define Loaded uvec4
#define WEIGHT(loaded, column, place) COMPONENT(FACTOR, loaded[column], place)
#else
#define SPAN VECTOR_WIDTH_0
#define LOADS SPAN
#define Loaded uvec4
#define WEIGHT(loaded, column, place) COMPONENT(FACTOR, loaded[place], column)
#endif

#define SUMS (ROWS * COLUMNS)
#define CREW (TEAM * NEIGHBOURS)
// A team's threads in one subgroup, and its subgroups.
#define TEAM_LANES (CREW < SUBGROUP_SIZE ? TEAM : SUBGROUP_SIZE / NEIGHBOURS)
#define TEAM_SUBGROUPS (TEAM / TEAM_LANES)
// The sums that a lane is left with once its subgroup has added them up.
#define HELD (SUMS > TEAM_LANES ? SUMS / TEAM_LANES : 1)

#if CREW > SUBGROUP_SIZE
shared Value shares[HELD][WORKGROUP_SIZE];
#endif

Value sums[SUMS];
Index slot;
Index first_row;

Index column_of(int column) {
  return ALONG_K_1 != 0 ? slot + column * parameters.slots.value : slot * COLUMNS + column;
}

void sum_over_k(uint member) {
  Place left_lines[ROWS];
  FOR(row, ROWS) left_lines[row] = locate_line_0(first_row + row);
#ifdef PACKED_FORMAT
  Index right_lines[COLUMNS];
  FOR(column, COLUMNS) right_lines[column] = min(column_of(column), parameters.line_count_1 - 1);
#else
  Place right_lines[COLUMNS];
  FOR(column, COLUMNS) right_lines[column] = locate_line_1(column_of(column));
#endif
  FOR(sum, SUMS) sums[sum] = 0;

  [[dont_unroll]] for (Index k = first_k + Index(member) * SPAN; k < end_k; k += TEAM * SPAN) {
    Loaded right[LOADS];
    FOR(load, LOADS) {
#ifdef PACKED_FORMAT
      right[load] = fetch_run(parameters.weights, batch, right_lines[load], k);
#elif ALONG_K_1
      right[load] = load_1(right_lines[load], k, false);
      if (RAGGED_1 != 0) right[load] = keep_components(right[load], end_k - k);
#else
      right[load] = load_1(right_lines[0], k + load, RAGGED_0 != 0);
#endif
    }
    FOR(piece, SPAN / VECTOR_WIDTH_0) {
      FOR(row, ROWS) {
        uvec4 left = load_0(left_lines[row], k + piece * VECTOR_WIDTH_0, false);
        if (RAGGED_0 != 0) left = keep_components(left, end_k - k);
        FOR(component, VECTOR_WIDTH_0) {
          FOR(column, COLUMNS) {
            sums[row * COLUMNS + column] =
                add_product(COMPONENT(FACTOR, left, component),
                            WEIGHT(right, column, piece * VECTOR_WIDTH_0 + component),
                            sums[row * COLUMNS + column]);
          }
        }
      }
    }
  }
}

// At each step a lane keeps half of its sums and hands the rest to its partner. Returns the number
// of the first that it is left with, or -1 if another lane has the same.
int sum_over_lanes() {
  int first = 0;
  bool is_spare = false;
  FOR(level, SUBGROUP_BITS) {
    if (1 << level >= TEAM_LANES) continue;
    const uint distance = NEIGHBOURS << level;
    const bool is_upper = (gl_SubgroupInvocationID & distance) != 0;
    const int kept = SUMS >> level + 1;
    FOR(sum, SUMS / 2) {
      if (sum >= kept) continue;
      const Value lower = sums[sum];
      const Value upper = sums[sum + kept];
      sums[sum] =
          (is_upper ? upper : lower) + subgroupShuffleXor(is_upper ? lower : upper, distance);
    }
    if (kept == 0) {
      sums[0] += subgroupShuffleXor(sums[0], distance);
      is_spare = is_spare || is_upper;
    }
    first += is_upper ? kept : 0;
  }
  return is_spare ? -1 : first;
}

void store_sum(int number, Value total) {
  const Index row = first_row + number / COLUMNS;
  const Index column = column_of(number % COLUMNS);
  if (row < end_row && column < parameters.line_count_1) {
    store_result(parameters.result, result_batch, row, column, Value[1](total));
  }
}

void main() {
  prepare_problem();
  const uint thread = gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID;
  const Index team = Index(group_index()) * (WORKGROUP_SIZE / TEAM) +
                     Index(thread / CREW * NEIGHBOURS + thread % NEIGHBOURS);
  Index position = min(team, parameters.teams - 1);
#if BATCH_FIRST
  const Index matrix = peel(position, parameters.batches);
#endif
  slot = peel(position, parameters.slots);
#if GROUPED == GROUPED_ROWS
  first_row = choose_group(position, 1, 0);
#else
  first_row = peel(position, parameters.row_blocks) * ROWS;
#if BATCH_FIRST
  position = position * parameters.batches.value + matrix;
#endif
  choose_layer(position);
#endif

  sum_over_k(thread % CREW / NEIGHBOURS);
  const int first = sum_over_lanes();
  const bool stores = first >= 0 && team < parameters.teams;
#if CREW > SUBGROUP_SIZE
  FOR(sum, HELD) shares[sum][thread] = sums[sum];
  barrier();
  const uint own = gl_SubgroupID % TEAM_SUBGROUPS;
  for (uint sum = own; stores && sum < HELD; sum += TEAM_SUBGROUPS) {
    Value total = 0;
    FOR(other, TEAM_SUBGROUPS) total += shares[sum][thread + (other - own) * SUBGROUP_SIZE];
    store_sum(first + int(sum), total);
  }
#else
  // Shifting the sums down lets this loop stay rolled, with the sums in registers.
  [[dont_unroll]] for (int sum = 0; stores && sum < HELD; ++sum) {
    store_sum(first + sum, sums[0]);
    FOR(next, HELD - 1) sums[next] = sums[next + 1];
  }
#endif
}

#include "kernels/fusion/prologue.glsl"
#define EPILOGUE_WIDTH RESULT_WIDTH
#include "kernels/fusion/epilogue.glsl"
