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

// Each unknown waits for the last, and a rounded division, or any branch, would be most of that
// time.
#if IS_COMPLEX
#define is_ordinary(diagonal) false
#define quickly_solved solved
#else
bool is_ordinary(Number diagonal) {
  return parameters.kind == kDivides && abs(diagonal) > 1e-30 && abs(diagonal) < 1e30;
}

Number quickly_solved(Number side, Number diagonal) {
  const Number quotient = quick_quotient(side, abs(diagonal));
  return (is_finite(quotient) ? quotient : side * (1 / abs(diagonal))) * sign(diagonal);
}
#endif

#define FIND_SPAN(solve)                                                                \
  UNROLL for (int next = 0; next < SPAN; ++next) {                                      \
    const Number known = shuffled(solve(side, diagonal), first % SUBGROUP_SIZE + next); \
    if (thread == first + next) own = known;                                            \
    if (thread > first + next) side = minus_product(side, factors[next], known);        \
  }

void main() {
  const int column = select_matrix(group_index(), parameters.groups);
  const int size = parameters.sides.rows;
  const int thread = int(gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID);
  const int row = min(thread, size - 1);
  const Number diagonal = load(parameters.diagonal, row, 0);
  Number side = load(parameters.sides, row, column);
  Number own = side;

  for (int first = 0; first < size; first += SPAN) {
    Number factors[SPAN];
    if (gl_SubgroupID >= first / SUBGROUP_SIZE) {
      UNROLL for (int next = 0; next < SPAN; ++next) {
        factors[next] = load(parameters.triangle, row, min(first + next, row));
      }
    }
    if (gl_SubgroupID == first / SUBGROUP_SIZE) {
      if (subgroupAll(is_ordinary(diagonal))) {
        FIND_SPAN(quickly_solved)
      } else {
        FIND_SPAN(solved)
      }
      if (thread >= first) unknowns[thread] = own;
    }
    barrier();
    if (gl_SubgroupID > first / SUBGROUP_SIZE) {
      UNROLL for (int next = 0; next < SPAN; ++next) {
        side = minus_product(side, factors[next], unknowns[first + next]);
      }
    }
  }
  if (thread < size) store(parameters.sides, thread, column, own);
}
