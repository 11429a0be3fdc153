// Householder's QR factorisation of a panel that held_panel.glsl holds, whose columns are scaled.
//
// A step needs one sum over the rows: the products of its column with every column, below the
// diagonal. A row that reaches the diagonal leaves zeros in the registers, so no sum tests for it.

#include "kernels/linalg/core/matrix.glsl"
#include "kernels/linalg/qr/reflector.glsl"

struct Parameters {
  Matrix panel;
  Matrix taus;
  int groups;
};
#include "gpu/compiler/parameters.glsl"
#include "kernels/linalg/core/held_panel.glsl"

#define PAIRS (WORKGROUP_SIZE / 2)

shared Number shares[TILE][PAIRS + 1];
shared Number sums[TEAM][TILE];
shared Number top_row[TILE];
shared Number vector_scale;

Number share_of(const int column) {
  Number sum = ZERO;
  FOR_ITEMS sum = plus_product(sum, conjugate(items[item][0]), items[item][column]);
  return sum;
}

// Two neighbours first add their shares, each for half of the columns, which halves the memory.
void add_up_products() {
  const uint lane = gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID;
  const bool is_odd = (lane & 1) != 0;
  UNROLL for (int column = 0; column < TILE / 2; ++column) {
    const Number low = share_of(column);
    const Number high = share_of(column + TILE / 2);
    shares[column + int(is_odd) * (TILE / 2)][lane / 2] =
        (is_odd ? high : low) + subgroupShuffleXor(is_odd ? low : high, 1);
  }
  barrier();
  Number sum = ZERO;
  UNROLL for (int pass = 0; pass < TILE / 2; ++pass) {
    sum += shares[TILE_LINE][THREAD / TILE * (TILE / 2) + pass];
  }
  sums[THREAD / TILE][TILE_LINE] = sum;
  barrier();
}

Number total_of(int column) {
  Number total = ZERO;
  UNROLL for (int member = 0; member < TEAM; ++member)
    total += sums[member][column];
  return total;
}

// For one thread of each column.
void reflect_top_row(int step) {
  const Reflector reflector = reflector_for(top_row[0], real_of(total_of(0)));
  const Number overlap =
      plus_product(top_row[THREAD], conjugate(reflector.scale), total_of(THREAD));
  const Number multiple = is_zero(reflector.tau) ? ZERO : times(conjugate(reflector.tau), overlap);
  subtracted[THREAD] = multiple;
  store_padded(parameters.panel, step, step + THREAD,
               THREAD == 0 ? reflector.head : top_row[THREAD] - multiple);
  if (THREAD == 0) {
    vector_scale = reflector.scale;
    store(parameters.taus, step, 0, reflector.tau);
  }
}

void main() {
  select_matrix(group_index(), parameters.groups);
  load_panel();
  [[dont_unroll]] for (int step = 0; step < step_count(); ++step) {
    if (THREAD == step) {
      FOR_COLUMNS(0) {
        top_row[column] = items[0][column];
        items[0][column] = ZERO;
      }
    }
    add_up_products();
    if (THREAD < TILE) reflect_top_row(step);
    barrier();

    Number vector[ITEMS];
    FOR_ITEMS {
      vector[item] = times(items[item][0], vector_scale);
      if (ROW > step) store_padded(parameters.panel, ROW, step, vector[item]);
    }
    subtract_and_shift(vector);
  }
}
