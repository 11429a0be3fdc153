// One of Winograd's transforms for F(4 × 4, 3 × 3): L × tile × Lᵀ, with a thread for each tile.
//
// One side is a SIDE × SIDE patch of an image or a filter, of the dtype ELEMENT, which reads as
// zero outside its bounds. The other is one float in each of 36 planes. TO_PLANES gives the
// direction. With ROW_VECTORS, each row of a patch is one aligned vector. With IS_RESULT, the
// patches are the convolution's result, which gets a bias, repairs and an epilogue.
//
// The points are 0, 1, -1, 2, -1/2 and infinity, which round less than the usual ones.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/loops.glsl"
#include "kernels/glsl/types.glsl"
#include "kernels/fusion/epilogue_hook.glsl"
#include "kernels/conv/winograd/repair.glsl"

#define PATCH 0
#define PLANE 1
#define TOP 2
#define LEFT 3
#define BIAS 4
#define IMAGE 5
#define FILTER 6
#define LAYER 7
#define OPERANDS (IS_RESULT != 0 ? 8 : 4)
DECLARE_INDEXER(Indexer, RANK, OPERANDS)

struct Parameters {
  uint64_t patches;
  uint64_t planes;
#if IS_RESULT
  uint64_t bias;  // Null for none.
  Factors factors;
#endif
  Index count;
  Index plane_stride;
  Index first[2];
  Index sizes[2];
  Index strides[2];
  Indexer indexer;
};
#include "gpu/compiler/parameters.glsl"

// By plane, then by place in the patch: Bᵀ for an input, A for an output, and G for a filter.
const float kFactors[6][SIDE] = {
#if SIDE == 6
    {1, 1.5, -2, -1.5, 1, 0},
    {0, -1, -2.5, -0.5, 1, 0},
    {0, 1, 0.5, -2.5, 1, 0},
    {0, -0.5, -1, 0.5, 1, 0},
    {0, 2, -1, -2, 1, 0},
    {0, 1, 1.5, -2, -1.5, 1}
#elif SIDE == 4
    {1, 0, 0, 0}, {1, 1, 1, 1}, {1, -1, 1, -1}, {1, 2, 4, 8}, {1, -0.5, 0.25, -0.125},
    {0, 0, 0, 1}
#else
    {1, 0, 0},
    {-1 / 3.0, -1 / 3.0, -1 / 3.0},
    {1 / 3.0, -1 / 3.0, 1 / 3.0},
    {1 / 15.0, 2 / 15.0, 4 / 15.0},
    {-16 / 15.0, 8 / 15.0, -4 / 15.0},
    {0, 0, 1}
#endif
};

#if TO_PLANES
#define FROM SIDE
#define TO 6
#define FACTOR(to, from) kFactors[to][from]
#else
#define FROM 6
#define TO SIDE
#define FACTOR(to, from) kFactors[from][to]
#endif

Index offsets[OPERANDS];

bool is_inside(int row, int column) {
  return Unsigned(offsets[TOP] + parameters.first[0] + row) < Unsigned(parameters.sizes[0]) &&
         Unsigned(offsets[LEFT] + parameters.first[1] + column) < Unsigned(parameters.sizes[1]);
}
Index in_patch(int row, int column) {
  return offsets[PATCH] + (parameters.first[0] + row) * parameters.strides[0] +
         (parameters.first[1] + column) * parameters.strides[1];
}
Index in_planes(int row, int column) {
  return offsets[PLANE] + (row * 6 + column) * parameters.plane_stride;
}

void load_row(int row, out float values[FROM]) {
#if !TO_PLANES
  FOR(column, FROM) values[column] = LOAD(f32, parameters.planes, in_planes(row, column));
#elif ROW_VECTORS
  uvec4 words = uvec4(0);
  if (is_inside(row, 0)) words = LOAD_VECTOR(ELEMENT, 4, parameters.patches, in_patch(row, 0));
  FOR(column, FROM) values[column] = COMPONENT(ELEMENT, words, column);
#else
  // A load in place of a branch keeps all in flight.
  FOR(column, FROM) {
    const bool is_read = is_inside(row, column);
    const float value = LOAD(ELEMENT, parameters.patches, is_read ? in_patch(row, column) : 0);
    values[column] = is_read ? value : 0;
  }
#endif
}

#define PATCH_WIDTH (ROW_VECTORS != 0 ? 4 : 1)

void store_row(int row, float values[TO]) {
#if TO_PLANES
  FOR(column, TO) STORE(f32, parameters.planes, in_planes(row, column), values[column]);
#else
  [[unroll]] for (int column = 0; column < TO; column += PATCH_WIDTH) {
    if (!is_inside(row, column)) continue;
    uvec4 words = uvec4(0);
    FOR(component, PATCH_WIDTH)
      SET_COMPONENT(ELEMENT, words, component, values[column + component]);
    const Index offset = in_patch(row, column);
    STORE_VECTOR(ELEMENT, PATCH_WIDTH, parameters.patches, offset, apply_epilogue(words, offset));
  }
#endif
}

#if IS_RESULT
bool is_number(float value) { return floatBitsToUint(value) << 1 < 0xff000000u; }

void finish_tile(inout float values[TO][TO]) {
  float total = 0;
  FOR(row, TO)
    FOR(column, TO) total += values[row][column];
  if (!is_number(total)) {
    [[dont_unroll]] for (int place = 0; place < TO * TO; ++place) {
      const Index at[3] = {offsets[LAYER], offsets[TOP] + place / TO, offsets[LEFT] + place % TO};
      const float sum = sum_directly(parameters.factors, offsets[IMAGE], offsets[FILTER], at);
      FOR(row, TO)
        FOR(column, TO)
          if (row * TO + column == place) values[row][column] = sum;
    }
  }
  const float bias = parameters.bias != 0 ? LOAD(ELEMENT, parameters.bias, offsets[BIAS]) : 0;
  FOR(row, TO)
    FOR(column, TO) values[row][column] += bias;
}
#endif

void main() {
  const Index tile = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (tile >= parameters.count) return;
  locate(parameters.indexer, tile, offsets);

  float half_done[FROM][TO];
  FOR(row, FROM) {
    float values[FROM];
    load_row(row, values);
    FOR(to, TO) {
      float sum = 0;
      FOR(from, FROM)
        if (FACTOR(to, from) != 0) sum = fma(FACTOR(to, from), values[from], sum);
      half_done[row][to] = sum;
    }
  }
  float done[TO][TO];
  FOR(to, TO) {
    FOR(column, TO) {
      float sum = 0;
      FOR(from, FROM)
        if (FACTOR(to, from) != 0) sum = fma(FACTOR(to, from), half_done[from][column], sum);
      done[to][column] = sum;
    }
    if (IS_RESULT == 0) store_row(to, done[to]);
  }
#if IS_RESULT
  finish_tile(done);
  FOR(row, TO) store_row(row, done[row]);
#endif
}

#define EPILOGUE_WIDTH PATCH_WIDTH
#include "kernels/fusion/epilogue.glsl"
