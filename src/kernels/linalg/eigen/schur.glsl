// Francis's QR iteration with two shifts, on a scaled Hessenberg matrix, by one workgroup. It ends
// with blocks of one and two rows on the diagonal. If `basis` has rows, it gathers the similarity;
// if not, only those blocks are kept right.
//
// A pass chases a bulge down the diagonal. That happens in a window of TILE rows in shared memory,
// and the window's reflectors are then applied to the rest of its rows and columns, one for each
// thread. A launch visits a bounded number of windows, and leaves its state for the next.

#define COHERENT
#include "kernels/linalg/core/matrix.glsl"
#include "kernels/linalg/qr/reflector.glsl"

struct Parameters {
  Matrix matrix;
  Matrix basis;
  Matrix rows_left;
  Matrix progress;  // The members of a Progress, which begin as zeros.
  int visits;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

// Shifts that have failed this often give way to others, which break the symmetry that stalls them.
const int kPassesPerOddShift = 10;
// From then on an element is measured against the whole matrix, not against its neighbours.
const int kPatientPasses = 30;

struct Progress {
  int idle_passes;  // Since a block last split off.
  int start;        // The first row of the block that a pass is in.
  int offset;       // Of the next window from there. Zero between passes.
};

// I - tau v vᴴ for v = (1, second, third).
struct Mirror {
  Number tau;
  Number second;
  Number third;
};

// Two spare rows and columns of zeros let the last step look like the others.
shared Number window[TILE + 2][TILE + 3];
shared Mirror mirrors[TILE];
shared int shared_start;

Number at(int row, int column) { return load(parameters.matrix, row, column); }

// Multiplies a row by the mirror.
void reflect_row(Mirror mirror, inout Number x, inout Number y, inout Number z) {
  const Number multiple =
      times(mirror.tau, plus_product(plus_product(x, y, mirror.second), z, mirror.third));
  x -= multiple;
  y = minus_product(y, multiple, conjugate(mirror.second));
  z = minus_product(z, multiple, conjugate(mirror.third));
}

// A column is multiplied by a mirror's adjoint as a row is by this.
Mirror for_columns(Mirror mirror) {
  return Mirror(conjugate(mirror.tau), conjugate(mirror.second), conjugate(mirror.third));
}

Mirror mirror_for(Number bulge[3], out Number head) {
  const Real size = taxicab(bulge[0]) + taxicab(bulge[1]) + taxicab(bulge[2]);
  const int power = is_finite(size) && size > 0 ? exponent_of(size) : 0;
  const Number y = scaled(bulge[1], -power);
  const Number z = scaled(bulge[2], -power);
  const Reflector reflector =
      reflector_for(scaled(bulge[0], -power), squared_magnitude(y) + squared_magnitude(z));
  head = scaled(reflector.head, power);
  return Mirror(reflector.tau, times(y, reflector.scale), times(z, reflector.scale));
}

// The first row of the block that ends at `end`. The negligible element above it becomes zero.
int start_of_block(int end, int idle_passes) {
  if (THREAD == 0) shared_start = 0;
  barrier();
  const Real least = idle_passes < kPatientPasses ? EPSILON : Real(1);
  FOR_SHARE(row, 1, end) {
    const Real size = taxicab(at(row, row - 1));
    const Real neighbours = taxicab(at(row - 1, row - 1)) + taxicab(at(row, row));
    if (is_nan(size) || size <= EPSILON * max(neighbours, least)) atomicMax(shared_start, row);
  }
  memory_barrier();
  const int start = shared_start;
  if (THREAD == 0 && start > 0) store(parameters.matrix, start, start - 1, ZERO);
  memory_barrier();
  return start;
}

// The first column of the product of the two shifted matrices, up to a factor. The shifts are the
// eigenvalues of the block's last two rows, which enter by their diagonal and `coupling`.
Number[3] first_bulge(int start, int end, int idle_passes) {
  Number upper = at(end - 2, end - 2);
  Number lower = at(end - 1, end - 1);
  Number coupling = times(at(end - 2, end - 1), at(end - 1, end - 2));
  if (idle_passes > 0 && idle_passes % kPassesPerOddShift == 0) {
    const Real size = taxicab(at(end - 1, end - 2)) + taxicab(at(end - 2, end - 3));
    upper = lower += number_of(Real(0.75) * size);
    coupling = number_of(Real(-0.4375) * size * size);
  }
  const Number corner = at(start, start);
  const Number below = at(start + 1, start);
  const Number shifted = plus_product(-coupling, corner - upper, corner - lower);
  return Number[](plus_product(shifted, at(start, start + 1), below),
                  times(below, (corner - upper) + (at(start + 1, start + 1) - lower)),
                  times(below, at(start + 2, start + 1)));
}

// Makes the steps [first, last) of a window. Step zero brings in the bulge, and the others find it
// in the column before their own.
void chase(int first, int last, Number bulge[3]) {
  for (int step = first; step < last; ++step) {
    if (step > 0) {
      bulge =
          Number[](window[step][step - 1], window[step + 1][step - 1], window[step + 2][step - 1]);
    }
    Number head;
    const Mirror mirror = mirror_for(bulge, head);
    if (THREAD >= step && THREAD < TILE) {
      reflect_row(for_columns(mirror), window[step][THREAD], window[step + 1][THREAD],
                  window[step + 2][THREAD]);
    }
    barrier();
    if (THREAD <= min(step + 3, TILE - 1)) {
      reflect_row(mirror, window[THREAD][step], window[THREAD][step + 1], window[THREAD][step + 2]);
    }
    if (THREAD < 3 && step > 0) window[step + THREAD][step - 1] = THREAD == 0 ? head : ZERO;
    if (THREAD == 0) mirrors[step] = mirror;
    barrier();
  }
}

// Multiplies the rows [first_row, last_row) of `target` by the mirrors of the window at `origin`.
void apply_mirrors(Matrix target, int first_row, int last_row, int origin, int first, int last) {
  FOR_SHARE(row, first_row, last_row) {
    Number line[TILE + 1];
    UNROLL for (int place = 0; place < TILE; ++place) {
      line[place] = load_padded(target, row, origin + place);
    }
    line[TILE] = ZERO;
    UNROLL for (int step = 0; step < TILE - 1; ++step) {
      if (step >= first && step < last) {
        reflect_row(mirrors[step], line[step], line[step + 1], line[step + 2]);
      }
    }
    UNROLL for (int place = 0; place < TILE; ++place) {
      if (place >= first && place < last + 2) {
        store_padded(target, row, origin + place, line[place]);
      }
    }
  }
}

Matrix adjoint_of(Matrix matrix) {
  return Matrix(matrix.address, matrix.batch_stride, matrix.column_stride, matrix.row_stride,
                matrix.columns, matrix.rows, 1 - matrix.is_conjugate, 0);
}

// Chases the bulge through the next window of the block that ends at `end`.
void visit_window(int end, inout Progress progress) {
  const int origin = progress.start + progress.offset;
  const bool is_last = origin + TILE >= end;
  const int first = min(progress.offset, 1);
  const int last = is_last ? end - origin - 1 : TILE - 3;
  Number bulge[3] = {ZERO, ZERO, ZERO};
  if (first == 0) bulge = first_bulge(origin, end, progress.idle_passes++);
  Matrix block = parameters.matrix;
  block.rows = block.columns = end;
  FOR_TILE_PLACES(column) {
    window[TILE_LINE][column] = load_padded(block, origin + TILE_LINE, origin + column);
  }
  memory_barrier();
  chase(first, last, bulge);
  FOR_TILE_PLACES(column) {
    store_padded(block, origin + TILE_LINE, origin + column, window[TILE_LINE][column]);
  }

  // The rows above the window, the columns after it, and the basis.
  const bool wants_all = parameters.basis.rows > 0;
  [[dont_unroll]] for (int part = 0; part < 3; ++part) {
    Matrix target = part == 2 ? parameters.basis : parameters.matrix;
    if (part == 1) target = adjoint_of(target);
    target.columns = end;
    const int first_row = part == 1 ? min(origin + TILE, end) : (wants_all ? 0 : progress.start);
    const int last_row = part == 0 ? origin : (part == 1 && !wants_all ? end : target.rows);
    apply_mirrors(target, first_row, last_row, origin, first, last);
  }
  memory_barrier();
  progress.offset = is_last ? 0 : progress.offset + TILE - 4;
}

void main() {
  select_matrix(group_index(), parameters.groups);
  int end = load_integer(parameters.rows_left, 0);
  if (end == 0) return;
  const Matrix saved = parameters.progress;
  Progress progress = {load_integer(saved, 0), load_integer(saved, 1), load_integer(saved, 2)};
  FOR_SHARE(index, 0, (TILE + 2) * (TILE + 3)) {
    window[index / (TILE + 3)][index % (TILE + 3)] = ZERO;
  }
  memory_barrier();

  for (int visit = 0; visit < parameters.visits && end > 0; ++visit) {
    if (progress.offset == 0) progress.start = start_of_block(end, progress.idle_passes);
    if (end - progress.start > 2) {
      visit_window(end, progress);
    } else {
      end = progress.start;
      progress.idle_passes = 0;
    }
  }
  if (THREAD != 0) return;
  store_integer(parameters.rows_left, 0, end);
  store_integer(saved, 0, progress.idle_passes);
  store_integer(saved, 1, progress.start);
  store_integer(saved, 2, progress.offset);
}
