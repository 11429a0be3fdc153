// gemv: a product with too few rows to fill a tile, such as a matrix by a vector.
//
// TEAM neighbouring threads share the sums of REPEAT results in one row, which lie `slots` columns
// apart. Neighbouring teams take neighbouring columns, or with BATCH_FIRST neighbouring matrices.
// Both factors are loaded in equal vectors along K.

#define GRID_PARAMETERS \
  Index teams;          \
  Divisor slots;        \
  Divisor rows;         \
  Divisor batches;
#include "kernels/gemm/problem.glsl"

#if TEAM > SUBGROUP_SIZE
shared Value shares[REPEAT][WORKGROUP_SIZE / SUBGROUP_SIZE];
#endif

// Leaves the totals with each team's first thread.
void sum_over_team(inout Value sums[REPEAT]) {
  [[unroll]] for (int repeat = 0; repeat < REPEAT; ++repeat) {
    [[unroll]] for (uint distance = 1; distance < min(TEAM, SUBGROUP_SIZE); distance *= 2) {
      sums[repeat] += subgroupShuffleXor(sums[repeat], distance);
    }
  }
#if TEAM > SUBGROUP_SIZE
  [[unroll]] for (int repeat = 0; repeat < REPEAT; ++repeat) {
    if (gl_SubgroupInvocationID == 0) shares[repeat][gl_SubgroupID] = sums[repeat];
  }
  barrier();
  if (gl_SubgroupID % (TEAM / SUBGROUP_SIZE) != 0) return;
  [[unroll]] for (int repeat = 0; repeat < REPEAT; ++repeat) {
    [[unroll]] for (uint other = 1; other < TEAM / SUBGROUP_SIZE; ++other) {
      sums[repeat] += shares[repeat][gl_SubgroupID + other];
    }
  }
#endif
}

void main() {
  const uint thread = gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID;
  const Index team = Index(group_index()) * (WORKGROUP_SIZE / TEAM) + Index(thread / TEAM);
  Index position = min(team, parameters.teams - 1);
#if BATCH_FIRST
  const Index matrix = peel(position, parameters.batches);
#endif
  const Index slot = peel(position, parameters.slots);
  const Index row = peel(position, parameters.rows);
#if BATCH_FIRST
  position = position * parameters.batches.value + matrix;
#endif
  choose_layer(position);

  const Place left_line = locate_line_0(row);
  Place right_lines[REPEAT];
  Value sums[REPEAT];
  [[unroll]] for (int repeat = 0; repeat < REPEAT; ++repeat) {
    right_lines[repeat] = locate_line_1(slot + repeat * parameters.slots.value);
    sums[repeat] = 0;
  }
  for (Index k = first_k + Index(thread % TEAM) * VECTOR_WIDTH_0; k < end_k;
       k += TEAM * VECTOR_WIDTH_0) {
    uvec4 left = load_0(left_line, k);
    uvec4 right[REPEAT];
    [[unroll]] for (int repeat = 0; repeat < REPEAT; ++repeat) {
      right[repeat] = load_1(right_lines[repeat], k);
    }
    if (RAGGED_0 != 0) left = keep_components(left, end_k - k);
    [[unroll]] for (int repeat = 0; repeat < REPEAT; ++repeat) {
      if (RAGGED_1 != 0) right[repeat] = keep_components(right[repeat], end_k - k);
      [[unroll]] for (int component = 0; component < VECTOR_WIDTH_0; ++component) {
        sums[repeat] = multiply_add(COMPONENT(FACTOR, left, component),
                                    COMPONENT(FACTOR, right[repeat], component), sums[repeat]);
      }
    }
  }
  sum_over_team(sums);

  if (thread % TEAM != 0 || team >= parameters.teams) return;
  [[unroll]] for (int repeat = 0; repeat < REPEAT; ++repeat) {
    const Index column = slot + repeat * parameters.slots.value;
    if (column < parameters.line_count_1) {
      store_result(parameters.result, result_batch, row, column, Value[1](sums[repeat]));
    }
  }
}

#define EPILOGUE_WIDTH RESULT_WIDTH
#include "kernels/elementwise/epilogue.glsl"
