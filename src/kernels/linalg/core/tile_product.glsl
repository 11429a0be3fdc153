// The product of two tiles in shared memory. A thread has the places of FOR_TILE_PLACES in row
// TILE_LINE, by their `pass`.

#include "kernels/linalg/core/matrix.glsl"

#define PASSES (TILE / TEAM)

shared Number left[TILE][TILE + 1];
shared Number right[TILE][TILE + 1];

// Adds left × right to `sums`. Both tiles may be rewritten afterwards.
void add_tile_product(inout Number sums[PASSES]) {
  Number product[PASSES];
  [[unroll]] for (int pass = 0; pass < PASSES; ++pass)
    product[pass] = ZERO;
  barrier();
  UNROLL for (int depth = 0; depth < TILE; ++depth) {
    const Number factor = left[TILE_LINE][depth];
    [[unroll]] for (int pass = 0; pass < PASSES; ++pass) {
      product[pass] =
          plus_product(product[pass], factor, right[depth][THREAD / TILE + pass * TEAM]);
    }
  }
  barrier();
  [[unroll]] for (int pass = 0; pass < PASSES; ++pass)
    sums[pass] += product[pass];
}
