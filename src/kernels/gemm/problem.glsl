// The parameters that every contraction kernel takes.
//
// Side 0 is the left factor, whose lines are the result's rows. Side 1 is the right one, whose lines
// are its columns. Both have the dtype FACTOR. For side n:
//
//   *_RANK_n                    the ranks of its batch, line and depth axes
//   GUARDED_n                   whether it has padding, which reads as zero
//   ALONG_DEPTH_n, LANES_n      the direction and the length of the packets that it is loaded in
//   RAGGED_n                    whether the depth ends inside a packet
//
// With SPLIT, each workgroup sums a share of the depth, and the result has a batch for each share.

#include "kernels/gemm/result.glsl"

DECLARE_AXIS(Batch0, BATCH_RANK_0, 0)
DECLARE_AXIS(Batch1, BATCH_RANK_1, 0)
DECLARE_AXIS(Lines0, LINE_RANK_0, GUARDED_0)
DECLARE_AXIS(Depth0, DEPTH_RANK_0, GUARDED_0)
DECLARE_AXIS(Lines1, LINE_RANK_1, GUARDED_1)
DECLARE_AXIS(Depth1, DEPTH_RANK_1, GUARDED_1)

struct Parameters {
  uint64_t factor_0;
  uint64_t factor_1;
  Result result;
  Index line_count_0;
  Index line_count_1;
  Index depth;
#if SPLIT
  Index depth_per_split;
#endif
#if BATCHED
  Index batch_count;
  Batch0 batch_0;
  Batch1 batch_1;
#endif
  Lines0 lines_0;
  Depth0 depth_0;
#if GUARDED_0
  Guard guard_0;
#endif
  Lines1 lines_1;
  Depth1 depth_1;
#if GUARDED_1
  Guard guard_1;
#endif
  GRID_PARAMETERS
};
#include "gpu/compiler/parameters.glsl"

// What this thread works on, besides its rows and columns.
Index batch;
Index result_batch;
Index first_depth;
Index end_depth;

// `layer` counts through the batch first, and then through the splits.
void choose_layer(Index layer) {
  result_batch = BATCHED != 0 || SPLIT != 0 ? layer : 0;
#if BATCHED && SPLIT
  const Index split = Index(uint(layer) / uint(parameters.batch_count));
  batch = layer - split * parameters.batch_count;
#else
  const Index split = layer;
  batch = layer;
#endif
#if SPLIT
  first_depth = split * parameters.depth_per_split;
  end_depth = min(first_depth + parameters.depth_per_split, parameters.depth);
#else
  first_depth = 0;
  end_depth = parameters.depth;
#endif
}

// Clears the elements of a packet from the `count`th on.
uvec4 keep_lanes(uvec4 words, Index count) {
  const ivec4 bytes = int(clamp(count, 0, 16)) * SIZE(FACTOR) - ivec4(0, 4, 8, 12);
  const uvec4 partial = (uvec4(1) << uvec4(clamp(bytes, 0, 3) * 8)) - 1;
  return mix(words & partial, words, greaterThanEqual(bytes, ivec4(4)));
}

// The name or the definition that belongs to the side SIDE.
#define OWN(name) PASTE(name, SIDE)

#define SIDE 0
#include "kernels/gemm/factor_template.glsl"
#undef SIDE
#define SIDE 1
#include "kernels/gemm/factor_template.glsl"
#undef SIDE
