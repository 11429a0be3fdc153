// Access to batches of matrices. The kernel half of kernel.h.
//
// A workgroup works on one matrix of each batch, which it picks with select_matrix. A kernel whose
// threads pass values to each other through device memory defines COHERENT first, and parts the
// writes from the reads with memory_barrier().

#include "kernels/linalg/core/numbers.glsl"

struct Matrix {
  uint64_t address;
  int64_t batch_stride;  // Strides count bytes.
  int64_t row_stride;
  int64_t column_stride;
  int rows;
  int columns;
  int is_conjugate;
  int padding;
};

#ifdef COHERENT
#define SHARING coherent
#else
#define SHARING
#endif

#if IS_COMPLEX && SIZE(REAL) == 8
#define NUMBER_BYTES 16
#elif IS_COMPLEX || SIZE(REAL) == 8
#define NUMBER_BYTES 8
#else
#define NUMBER_BYTES 4
#endif

layout(buffer_reference, scalar, buffer_reference_align = NUMBER_BYTES) SHARING buffer NumberCell {
  Number value;
};
layout(buffer_reference, scalar, buffer_reference_align = 4) SHARING buffer IntegerCell {
  int value;
};

// Unrolling keeps arrays in registers and loads in flight. It takes a software driver seconds, and
// any driver as long where doubles are made from integers.
#if IS_SOFTWARE || (SIZE(REAL) == 8 && !HAS_FLOAT64)
#define UNROLL [[dont_unroll]]
#else
#define UNROLL [[unroll]]
#endif

#define THREAD int(gl_LocalInvocationIndex)
// Threads that share one line of a tile.
#define TEAM (WORKGROUP_SIZE / TILE)
// Shares out [first, last) among the workgroup.
#define FOR_SHARE(index, first, last) \
  for (int index = (first) + THREAD; index < (last); index += WORKGROUP_SIZE)
// Shares out a tile. A thread keeps to one line, TILE_LINE, and takes every TEAM-th place on it.
#define TILE_LINE (THREAD % TILE)
#define FOR_TILE_PLACES(place) \
  UNROLL for (int pass = 0, place = THREAD / TILE; pass < TILE / TEAM; ++pass, place += TEAM)

uint matrix_index;

// Returns this workgroup's number among the `groups` that work on its matrix.
int select_matrix(uint group, int groups) {
  matrix_index = group / uint(groups);
  return int(group - matrix_index * uint(groups));
}

void memory_barrier() {
  memoryBarrierBuffer();
  barrier();
}

uint64_t address_of(Matrix matrix, int row, int column) {
  return matrix.address + uint64_t(int64_t(matrix_index) * matrix.batch_stride +
                                   row * matrix.row_stride + column * matrix.column_stride);
}

bool contains(Matrix matrix, int row, int column) {
  return row < matrix.rows && column < matrix.columns;
}

Number load(Matrix matrix, int row, int column) {
  const Number value = NumberCell(address_of(matrix, row, column)).value;
  return matrix.is_conjugate != 0 ? conjugate(value) : value;
}

void store(Matrix matrix, int row, int column, Number value) {
  NumberCell(address_of(matrix, row, column)).value =
      matrix.is_conjugate != 0 ? conjugate(value) : value;
}

// Past its last row or column, a matrix reads as zero and ignores stores. Clamping in place of a
// test lets several loads be in flight at once.
Number load_padded(Matrix matrix, int row, int column) {
  const Number value = load(matrix, min(row, matrix.rows - 1), min(column, matrix.columns - 1));
  return contains(matrix, row, column) ? value : ZERO;
}

void store_padded(Matrix matrix, int row, int column, Number value) {
  if (contains(matrix, row, column)) store(matrix, row, column, value);
}

int load_integer(Matrix vector, int row) { return IntegerCell(address_of(vector, row, 0)).value; }

void store_integer(Matrix vector, int row, int value) {
  IntegerCell(address_of(vector, row, 0)).value = value;
}

// Keeps the first failure of a factorisation, as LAPACK's `info` does. For one thread to call.
void note_failure(Matrix info, int value) {
  if (load_integer(info, 0) == 0) store_integer(info, 0, value);
}
