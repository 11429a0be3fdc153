// One step of Bunch and Kaufman's factorisation, by one workgroup: chooses a block of one or two
// rows, swaps it into place, and divides its columns by it.
//
// `update` gets those columns divided, and then as they were but mirrored. Their product is what
// the rest of the matrix loses. It is zero if the last step's block has taken this row too.

#define COHERENT
#include "kernels/linalg/core/candidates.glsl"

struct Parameters {
  Matrix matrix;
  Matrix update;
  Matrix pivots;  // Zero where no step has been.
  Matrix info;
  int step;
  int is_hermitian;
  int groups;
};
#include "gpu/compiler/parameters.glsl"
#include "kernels/linalg/ldl/ldl_blocks.glsl"

// (1 + sqrt(17)) / 8 bounds the growth of the elements best.
#define THRESHOLD Real(0.6403882032022076lf)

struct Block {
  int size;     // Zero if there is nothing to divide by.
  int partner;  // The row that trades places with the block's last.
};

// The element of the whole matrix, of which only the lower triangle is kept.
Number element(int row, int column) {
  if (row == column) return load_diagonal(parameters.matrix, row);
  const Number value = load(parameters.matrix, max(row, column), min(row, column));
  return row > column ? value : mirrored(value);
}

void set_element(int row, int column, Number value) {
  store(parameters.matrix, max(row, column), min(row, column),
        row >= column ? value : mirrored(value));
}

Candidate largest_off_diagonal(int column) {
  Candidate best = NOBODY;
  FOR_SHARE(row, parameters.step, parameters.matrix.rows) {
    if (row != column) best = better_of(best, candidate_of(element(row, column), row));
  }
  return best_of_workgroup(best);
}

Block choose_block(int step) {
  const Real corner = taxicab(element(step, step));
  const Candidate below = largest_off_diagonal(step);
  if (is_nan(corner) || max(corner, below.size) == 0) return Block(0, step);
  if (corner >= THRESHOLD * below.size) return Block(1, step);
  const Real beside = largest_off_diagonal(below.row).size;
  if (corner >= THRESHOLD * below.size * precise_divide(below.size, beside)) return Block(1, step);
  const bool is_large = taxicab(element(below.row, below.row)) >= THRESHOLD * beside;
  return Block(is_large ? 1 : 2, below.row);
}

// Swaps two rows and their columns, from `step` on.
void swap_lines(int first, int second) {
  FOR_SHARE(line, parameters.step, parameters.matrix.rows) {
    if (line == second) {
      set_element(second, first, element(first, second));
      continue;
    }
    const int other_line = line == first ? second : line;
    const Number held = element(line, first);
    set_element(line, first, element(other_line, second));
    set_element(other_line, second, held);
  }
}

void divide_columns(int step, int size) {
  FOR_SHARE(row, step + 1, parameters.matrix.rows) {
    Number before[2] = {ZERO, ZERO};
    Number after[2] = {ZERO, ZERO};
    if (size == 1) {
      before[0] = element(row, step);
      after[0] = over(before[0], element(step, step));
      set_element(row, step, after[0]);
    } else if (size == 2 && row > step + 1) {
      before = Number[](element(row, step), element(row, step + 1));
      after = before;
      solve_block(element(step, step), element(step + 1, step), element(step, step + 1),
                  element(step + 1, step + 1), after[0], after[1]);
      set_element(row, step, after[0]);
      set_element(row, step + 1, after[1]);
    }
    [[unroll]] for (int column = 0; column < 2; ++column) {
      store(parameters.update, row, column, after[column]);
      store(parameters.update, row, 2 + column, mirrored(before[column]));
    }
  }
}

void main() {
  select_matrix(group_index(), parameters.groups);
  const int step = parameters.step;
  if (load_integer(parameters.pivots, step) != 0) {
    divide_columns(step, 0);
    return;
  }
  const Block block = choose_block(step);
  const int last = step + max(block.size, 1) - 1;
  memory_barrier();
  if (block.partner != last) swap_lines(last, block.partner);
  memory_barrier();
  divide_columns(step, block.size);
  memory_barrier();

  if (THREAD != 0) return;
  if (block.size == 0) note_failure(parameters.info, step + 1);
  for (int row = step; row <= last; ++row) {
    set_element(row, row, element(row, row));
    store_integer(parameters.pivots, row, block.size == 2 ? -block.partner - 1 : block.partner + 1);
  }
}
