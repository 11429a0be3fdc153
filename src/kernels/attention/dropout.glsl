// Decides from its place whether a weight is kept, so that every kernel agrees without a stored
// mask. A Philox block for each weight would cost more than the attention itself.

#include "kernels/glsl/types.glsl"

struct Dropout {
#ifdef SEED_IN_MEMORY
  uint64_t seeds;
#endif
  uint row_seed;
  uint key_seed;
  uint threshold;
};

// The constants are those of MurmurHash3's finaliser.
uint scramble(uint bits) {
  bits = (bits ^ bits >> 16) * 0x85ebca6bu;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
  return bits ^ bits >> 16;
}

// `row` counts through all queries of all heads.
bool is_kept(Dropout dropout, uint row, uint key) {
#ifdef SEED_IN_MEMORY
  const uvec2 seeds = load_words(dropout.seeds, 8).xy;
  dropout.row_seed = seeds.x;
  dropout.key_seed = seeds.y;
#endif
  return DROPS == 0 || scramble(scramble(row ^ dropout.row_seed) +
                                (key * 0x9e3779b9u ^ dropout.key_seed)) >= dropout.threshold;
}
