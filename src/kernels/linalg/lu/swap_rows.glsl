// Makes up to TILE successive swaps of rows, in numbers of BYTES bytes.
//
// They move at most 2 TILE rows: those from `first` on, and their partners. A thread follows one of
// these through all the swaps, and moves it once. A workgroup takes TILE / 2 columns.

#include "kernels/linalg/core/matrix.glsl"

struct Parameters {
  Matrix matrix;
  Matrix pivots;
  int first;
  int is_backward;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

#define SLOTS (2 * TILE)
#define WIDTH (TILE / 2)
#define SLOT (THREAD % SLOTS)
#define FOR_COLUMNS \
  UNROLL for (int column = THREAD / SLOTS; column < WIDTH; column += WORKGROUP_SIZE / SLOTS)

shared int partners[TILE];
// Passing through here makes every load finish before the barrier that the stores follow.
shared uint words[BYTES / 4][WIDTH][SLOTS];

// The row that this thread moves, or -1 if there is none or another thread has it.
int own_row(int swaps) {
  if (SLOT < TILE) return SLOT < swaps ? parameters.first + SLOT : -1;
  const int swap = SLOT - TILE;
  if (swap >= swaps) return -1;
  const int row = partners[swap];
  bool is_taken = row >= parameters.first && row < parameters.first + swaps;
  for (int earlier = 0; earlier < swap; ++earlier) is_taken = is_taken || partners[earlier] == row;
  return is_taken ? -1 : row;
}

int destination_of(int row, int swaps) {
  for (int turn = 0; turn < swaps; ++turn) {
    const int swap = parameters.is_backward != 0 ? swaps - 1 - turn : turn;
    const int top = parameters.first + swap;
    row = row == top ? partners[swap] : (row == partners[swap] ? top : row);
  }
  return row;
}

void main() {
  const int first_column = select_matrix(group_index(), parameters.groups) * WIDTH;
  const int swaps = parameters.pivots.rows;
  if (THREAD < swaps) {
    const int pivot = load_integer(parameters.pivots, THREAD);
    const bool is_valid = pivot >= 1 && pivot <= parameters.matrix.rows;
    if (!is_valid) report_fault(FAULT_INDEX, pivot, parameters.matrix.rows);
    partners[THREAD] = is_valid ? pivot - 1 : parameters.first + THREAD;
  }
  barrier();

  const int source = own_row(swaps);
  const int destination = destination_of(source, swaps);
  const int width = source == destination ? 0 : parameters.matrix.columns - first_column;
  FOR_COLUMNS {
    if (column >= width) continue;
    const uvec4 value =
        load_words(address_of(parameters.matrix, source, first_column + column), BYTES);
    [[unroll]] for (int word = 0; word < BYTES / 4; ++word)
      words[word][column][SLOT] = value[word];
  }
  memory_barrier();
  FOR_COLUMNS {
    if (column >= width) continue;
    uvec4 value = uvec4(0);
    [[unroll]] for (int word = 0; word < BYTES / 4; ++word)
      value[word] = words[word][column][SLOT];
    store_words(address_of(parameters.matrix, destination, first_column + column), BYTES, value);
  }
}
