// Searches for the largest of some numbers. Of equals, the first wins.

#include "kernels/linalg/core/matrix.glsl"

struct Candidate {
  Real size;
  int row;
};

#define NOBODY Candidate(Real(-1), -1)

// NaN counts as infinite, so that every search has a winner.
Candidate candidate_of(Number value, int row) {
  const Real size = taxicab(value);
  return Candidate(is_nan(size) ? HIGHEST(REAL) : size, row);
}

Candidate better_of(Candidate first, Candidate second) {
  const bool is_second =
      second.size > first.size || (second.size == first.size && second.row < first.row);
  return is_second ? second : first;
}

shared Candidate candidates[WORKGROUP_SIZE];

// Every thread calls this, and gets the same answer.
Candidate best_of_workgroup(Candidate own) {
  barrier();
  candidates[THREAD] = own;
  barrier();
  if (THREAD < TILE) {
    for (int member = 1; member < TEAM; ++member)
      own = better_of(own, candidates[member * TILE + THREAD]);
    candidates[THREAD] = own;
  }
  barrier();
  Candidate best = NOBODY;
  for (int line = 0; line < TILE; ++line) best = better_of(best, candidates[line]);
  return best;
}
