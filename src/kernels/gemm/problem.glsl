// The parameters that every gemm kernel takes.
//
// Side 0 is the left factor, whose lines are the result's rows. Side 1 is the right one, whose
// lines are its columns. Both have the dtype FACTOR. For side n:
//
//   *_RANK_n                    the ranks of its batch, line and K axes
//   GUARDED_n                   whether it has padding, which reads as zero
//   ALONG_K_n, VECTOR_WIDTH_n   the direction and the width of the vectors that it is loaded in
//   RAGGED_n                    whether K ends inside a vector
//
// With SPLIT_K, each workgroup sums a share of K, and the result has a batch for each share.
//
// With BYTE_QUADS, an element holds four signed bytes along K. PACKED_FORMAT, if it is defined, is
// the file that decodes side 1: see packed.h. groups.glsl explains GROUPED.

#include "kernels/gemm/result.glsl"
#include "kernels/glsl/loops.glsl"
#include PACKED_FORMAT

DECLARE_AXIS(Batch0, BATCH_RANK_0, 0)
DECLARE_AXIS(Batch1, BATCH_RANK_1, 0)
DECLARE_AXIS(Lines0, LINE_RANK_0, GUARDED_0)
DECLARE_AXIS(AxisK0, K_RANK_0, GUARDED_0)
DECLARE_AXIS(Lines1, LINE_RANK_1, GUARDED_1)
DECLARE_AXIS(AxisK1, K_RANK_1, GUARDED_1)

struct Parameters {
  uint64_t factor_0;
#ifdef PACKED_FORMAT
  Weights weights;
#else
  uint64_t factor_1;
#endif
#if GROUPED
  uint64_t group_ends;
#endif
  Result result;
  Index line_count_0;
  Index line_count_1;
  Index k;
#if SPLIT_K
  Index k_per_split;
#endif
#if BATCHED
  Index batch_count;
  Batch0 batch_0;
  Batch1 batch_1;
#endif
  Lines0 lines_0;
  AxisK0 k_0;
#if GUARDED_0
  Guard guard_0;
#endif
#ifndef PACKED_FORMAT
  Lines1 lines_1;
  AxisK1 k_1;
#endif
#if GUARDED_1
  Guard guard_1;
#endif
  GRID_PARAMETERS
};
#include "gpu/compiler/parameters.glsl"

// What this thread works on, besides its rows and columns.
Index batch;
Index result_batch;
Index first_k;
Index end_k;

#include "kernels/gemm/groups.glsl"

// `layer` counts through the batch first, and then through the splits.
void choose_layer(Index layer) {
  result_batch = BATCHED != 0 || SPLIT_K != 0 ? layer : 0;
#if BATCHED && SPLIT_K
  const Index split = Index(uint(layer) / uint(parameters.batch_count));
  batch = layer - split * parameters.batch_count;
#else
  const Index split = layer;
  batch = BATCHED != 0 ? layer : 0;
#endif
#if SPLIT_K
  first_k = split * parameters.k_per_split;
  end_k = min(first_k + parameters.k_per_split, parameters.k);
#elif GROUPED == GROUPED_K
  first_k = group_start(batch);
  end_k = group_start(batch + 1);
#else
  first_k = 0;
  end_k = parameters.k;
#endif
}

// All threads call this first.
void prepare_problem() {
#ifdef PREPARES
  prepare_format(parameters.weights);
#endif
#if GROUPED
  check_groups();
#endif
}

#if !BYTE_QUADS
#define add_product multiply_add
#elif HAS_INTEGER_DOTS
#extension GL_EXT_spirv_intrinsics : require
// OpSDot, with the capabilities DotProduct and DotProductInput4x8BitPacked.
// clang-format off
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6019, 6018], id = 4450)
int dot_of_bytes(int left, int right, spirv_literal int packing);
// clang-format on
int add_product(int left, int right, int sum) { return sum + dot_of_bytes(left, right, 0); }
#else
int add_product(int left, int right, int sum) {
  FOR(byte, 4) sum += bitfieldExtract(left, 8 * byte, 8) * bitfieldExtract(right, 8 * byte, 8);
  return sum;
}
#endif

// Clears the elements of a vector from the `count`th on.
uvec4 keep_components(uvec4 words, Index count) {
  const ivec4 bytes = int(clamp(count, 0, 16)) * SIZE(FACTOR) - ivec4(0, 4, 8, 12);
  const uvec4 partial = (uvec4(1) << uvec4(clamp(bytes, 0, 3) * 8)) - 1;
  return mix(words & partial, words, greaterThanEqual(bytes, ivec4(4)));
}

// The name or the definition that belongs to the side SIDE.
#define OWN(name) PASTE(name, SIDE)

#define SIDE 0
#include "kernels/gemm/factor_template.glsl"
#undef SIDE
#ifndef PACKED_FORMAT
#define SIDE 1
#include "kernels/gemm/factor_template.glsl"
#undef SIDE
#endif
