// Solves a lower triangular system of at most WORKGROUP_SIZE unknowns by forward substitution, for
// few right-hand sides.
//
// A workgroup takes one side, and a thread one equation. A subgroup finds SPAN unknowns by
// shuffles, and the later threads then take them out, so there is one barrier for each span.

#include "kernels/linalg/triangular/system.glsl"

#define SPAN (TILE < SUBGROUP_SIZE ? TILE : SUBGROUP_SIZE)

shared Number unknowns[WORKGROUP_SIZE];

Number shuffled(Number number, uint lane) {
#if IS_COMPLEX
  return Number(subgroupShuffle(number.x, lane), subgroupShuffle(number.y, lane));
#else
  return subgroupShuffle(number, lane);
#endif
}

// Each unknown waits for the last, and a rounded division would be most of that time.
Number quickly_solved(Number side, Number diagonal) {
#if !IS_COMPLEX
  const Number quotient = quick_quotient(side, abs(diagonal)) * sign(diagonal);
  const bool is_ordinary = abs(diagonal) > 1e-30 && abs(diagonal) < 1e30 && is_finite(quotient);
  if (parameters.kind == kDivides && is_ordinary) return quotient;
#endif
  return solved(side, diagonal);
}

void main() {
  const int column = select_matrix(group_index(), parameters.groups);
  const int size = parameters.sides.rows;
  const int thread = int(gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID);
  const int row = min(thread, size - 1);
  const Number diagonal = load(parameters.diagonal, row, 0);
  Number side = load(parameters.sides, row, column);

  for (int first = 0; first < size; first += SPAN) {
    Number factors[SPAN];
    if (gl_SubgroupID >= first / SUBGROUP_SIZE) {
      UNROLL for (int next = 0; next < SPAN; ++next) {
        factors[next] = load(parameters.triangle, row, min(first + next, row));
      }
    }
    if (gl_SubgroupID == first / SUBGROUP_SIZE) {
      UNROLL for (int next = 0; next < SPAN; ++next) {
        const uint lane = first % SUBGROUP_SIZE + next;
        const Number known = quickly_solved(shuffled(side, lane), shuffled(diagonal, lane));
        if (thread == first + next) unknowns[thread] = known;
        if (thread > first + next) side = minus_product(side, factors[next], known);
      }
    }
    barrier();
    if (gl_SubgroupID > first / SUBGROUP_SIZE) {
      UNROLL for (int next = 0; next < SPAN; ++next) {
        side = minus_product(side, factors[next], unknowns[first + next]);
      }
    }
  }
  if (thread < size) store(parameters.sides, thread, column, unknowns[thread]);
}
