// Stores alpha × sums + beta × addend, RESULT_WIDTH neighbouring columns at a time.
//
// RESULT and ADDEND are dtypes; there is no addend unless the second is defined. ADDEND_WIDTH is 1
// where the addend is the same along a row. Without SCALED, alpha and beta are 1. LINE_SCALE_0 and
// LINE_SCALE_1, if they are defined, are the dtypes of a scale for each row and for each column.

#include "kernels/gemm/axis.glsl"
#include "kernels/glsl/types.glsl"
#include "kernels/fusion/epilogue_hook.glsl"

#define Value VALUE_TYPE(RESULT)

DECLARE_AXIS(ResultBatch, RESULT_BATCH_RANK, 0)
DECLARE_AXIS(ResultRows, RESULT_ROW_RANK, 0)
DECLARE_AXIS(ResultColumns, RESULT_COLUMN_RANK, 0)
#ifdef ADDEND
DECLARE_AXIS(AddendBatch, ADDEND_BATCH_RANK, 0)
DECLARE_AXIS(AddendRows, ADDEND_ROW_RANK, 0)
DECLARE_AXIS(AddendColumns, ADDEND_COLUMN_RANK, 0)
#endif

struct LineScales {
  uint64_t address;
  Index batch_stride;
  Index stride;
};
#define SCALE_AT(T, scales, batch, line) \
  LOAD(T, scales.address, (batch) * scales.batch_stride + (line) * scales.stride)

struct Result {
  uint64_t address;
#ifdef ADDEND
  uint64_t addend;
#endif
#ifdef LINE_SCALE_0
  LineScales row_scales;
#endif
#ifdef LINE_SCALE_1
  LineScales column_scales;
#endif
#if SCALED
  Value alpha;
  Value beta;
#endif
  ResultBatch batch;
  ResultRows rows;
  ResultColumns columns;
#ifdef ADDEND
  AddendBatch addend_batch;
  AddendRows addend_rows;
  AddendColumns addend_columns;
#endif
#if INDEX_BITS == 32
  // Compilers disagree on whether a struct's end is padded, so this one's size is a multiple of 8.
#define RESULT_WORDS (RESULT_BATCH_RANK + RESULT_ROW_RANK + RESULT_COLUMN_RANK)
#ifdef ADDEND
#define ADDEND_WORDS (ADDEND_BATCH_RANK + ADDEND_ROW_RANK + ADDEND_COLUMN_RANK)
#else
#define ADDEND_WORDS 0
#endif
#if (RESULT_WORDS + ADDEND_WORDS) % 2 != 0
  Index padding;
#endif
#endif
};

struct Finished {
  uvec4 words;
  Index offset;
};

// No load can pass a store, so a kernel with few threads finishes several vectors before it stores.
Finished finish_result(Result result, Index batch, Index row, Index column,
                       Value sums[RESULT_WIDTH]) {
#ifdef ADDEND
  const uvec4 addends =
      LOAD_VECTOR(ADDEND, ADDEND_WIDTH, result.addend,
                  locate(result.addend_batch, batch).x + locate(result.addend_rows, row).x +
                      locate(result.addend_columns, column).x);
#endif
  uvec4 words = uvec4(0);
  [[unroll]] for (int component = 0; component < RESULT_WIDTH; ++component) {
    Value value = sums[component];
#ifdef LINE_SCALE_0
    value *= SCALE_AT(LINE_SCALE_0, result.row_scales, batch, row);
#endif
#ifdef LINE_SCALE_1
    value *= SCALE_AT(LINE_SCALE_1, result.column_scales, batch, column + component);
#endif
#if SCALED
    value *= result.alpha;
#endif
#if defined(ADDEND) && SCALED
    value += result.beta * COMPONENT(ADDEND, addends, component % ADDEND_WIDTH);
#elif defined(ADDEND)
    value += COMPONENT(ADDEND, addends, component % ADDEND_WIDTH);
#endif
    SET_COMPONENT(RESULT, words, component, value);
  }
  const Index offset =
      locate(result.batch, batch).x + locate(result.rows, row).x + locate(result.columns, column).x;
  return Finished(apply_epilogue(words, offset), offset);
}

void store_finished(Result result, Finished vector) {
  STORE_VECTOR(RESULT, RESULT_WIDTH, result.address, vector.offset, vector.words);
}

void store_result(Result result, Index batch, Index row, Index column, Value sums[RESULT_WIDTH]) {
  store_finished(result, finish_result(result, batch, row, column, sums));
}
