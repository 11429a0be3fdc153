// Householder's QR factorisation of a panel whose columns are scaled. panel.glsl divides the work.
//
// A step needs one sum over the rows: the products of its column with every column, below the
// diagonal. That gives the column's norm too. A workgroup's summary is its share of those sums.

#include "kernels/linalg/core/matrix.glsl"
#include "kernels/linalg/qr/reflector.glsl"

struct Parameters {
  Matrix panel;
  Matrix summaries;
  Matrix taus;
  int step;
  int groups;
};
#include "gpu/compiler/parameters.glsl"
#include "kernels/linalg/core/panel.glsl"

shared Number shares[TILE][TEAM + 1];
shared Number top_row[TILE];

// What a step does to this thread's column: it takes `multiple` times the reflector's vector.
struct Reflection {
  Reflector reflector;
  Number multiple;
};

// Returns this thread's share of the chunk's sums, and shares the top row if the chunk has it.
Number survey(int step) {
  share_column(step);
  Number sum = ZERO;
  FOR_ITEMS {
    if (ROW > step && ROW < parameters.panel.rows) {
      sum = plus_product(sum, conjugate(current[PLACE]), items[item]);
    }
    if (ROW == step) top_row[COLUMN] = items[item];
  }
  return sum;
}

Number total_of(int column) {
  Number total = ZERO;
  for (int member = 0; member < TEAM; ++member) total += shares[column][member];
  return total;
}

Reflection derive(int step, Number share, bool stores_tau) {
  shares[COLUMN][MEMBER] = share;
  barrier();
  const Reflector reflector = reflector_for(top_row[step], real_of(total_of(step)));
  if (stores_tau && THREAD == 0) store(parameters.taus, step, 0, reflector.tau);
  if (is_zero(reflector.tau)) return Reflection(reflector, ZERO);
  const Number overlap =
      plus_product(top_row[COLUMN], conjugate(reflector.scale), total_of(COLUMN));
  return Reflection(reflector, times(conjugate(reflector.tau), overlap));
}

// `current` holds the step's column.
void reflect_chunk(int step, Reflection reflection) {
  if (COLUMN < step) return;
  FOR_ITEMS {
    if (ROW < step) continue;
    const Number vector = ROW == step ? ONE : times(current[PLACE], reflection.reflector.scale);
    if (COLUMN > step) {
      items[item] = minus_product(items[item], vector, reflection.multiple);
    } else {
      items[item] = ROW == step ? reflection.reflector.head : vector;
    }
  }
}

void main() {
  const int group = select_matrix(group_index(), parameters.groups);
  const int step = parameters.step;
  const int next = step + 1;
  Reflection reflection;
  if (step >= 0) {
    Number share = ZERO;
    for (int other = MEMBER; other < parameters.groups; other += TEAM) {
      share += load(parameters.summaries, COLUMN, summary_of(step, other));
    }
    if (THREAD < TILE) top_row[THREAD] = load(parameters.summaries, THREAD, top_row_of(step));
    reflection = derive(step, share, group == 0);
  }

  Number share = ZERO;
  FOR_CHUNKS(group) {
    load_chunk();
    if (step >= 0) {
      share_column(step);
      reflect_chunk(step, reflection);
      if (COLUMN >= step) store_chunk();
    }
    if (next < step_count()) share += survey(next);
  }

  if (next == step_count()) return;
  shares[COLUMN][MEMBER] = share;
  barrier();
  if (THREAD >= TILE) return;
  store(parameters.summaries, THREAD, summary_of(next, group), total_of(THREAD));
  if (group == 0) store(parameters.summaries, THREAD, top_row_of(next), top_row[THREAD]);
}
