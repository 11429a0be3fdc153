// What the tiled kernels share: which tile a workgroup has, and its loop over K.
//
// A tile is TILE_0 rows by TILE_1 columns, and a step covers TILE_K. Each step's factors are
// fetched into registers during the step before, in chunks of CHUNK elements, and then stashed in
// one of STAGES copies in shared memory. The kernel supplies stash_chunk and multiply.

#define GRID_PARAMETERS \
  uint band_rows;       \
  uint column_tiles;    \
  uint bands;
#include "kernels/gemm/problem.glsl"

// The chunk begins at that line and k of the tile, and runs along K or across lines.
void stash_chunk(const int side, const bool along_k, uint stage, uint line, uint k, uvec4 words);
void multiply(uint stage);

Index first_line_0;
Index first_line_1;

#define SIDE 0
#include "kernels/gemm/staging_template.glsl"
#undef SIDE
#ifdef PACKED_FORMAT
#include "kernels/gemm/packed_staging.glsl"
#else
#define SIDE 1
#include "kernels/gemm/staging_template.glsl"
#undef SIDE
#endif

// Workgroups walk down a band of a few rows of tiles before they move across, so that those running
// together share their factors in the cache. Returns false for a band's spare places.
bool choose_tile() {
  prepare_problem();
  const uint strip = group_index() / parameters.band_rows;
  const uint all_bands = strip / parameters.column_tiles;
  const uint layer = BATCHED != 0 || SPLIT_K != 0 ? all_bands / parameters.bands : 0;
  const uint band = all_bands - layer * parameters.bands;
  const Index row_tile = Index(group_index() + (band - strip) * parameters.band_rows);
  first_line_1 = Index(strip - all_bands * parameters.column_tiles) * TILE_1;
#if GROUPED == GROUPED_ROWS
  first_line_0 = choose_group(row_tile, TILE_0, 1);
#else
  first_line_0 = row_tile * TILE_0;
  choose_layer(Index(layer));
#endif
  return first_line_0 < end_row;
}

// Stashing at the end of the turn, so that no chunk outlives it, is 4% slower on an H100.
void sum_over_k() {
  prepare_0();
  prepare_1();
  fetch_0(first_k);
  fetch_1(first_k);
  uint stage = 0;
  [[dont_unroll]] for (Index k = first_k; k < end_k; k += TILE_K) {
    stash_0(stage, k);
    stash_1(stage, k);
    barrier();
    fetch_0(k + TILE_K);
    fetch_1(k + TILE_K);
    multiply(stage);
#if STAGES == 1
    barrier();
#else
    stage ^= 1;
#endif
  }
}
