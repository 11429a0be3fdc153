// Operands seen as rows along one dimension. The kernel half of kernels/core/rows.h.

#include "kernels/glsl/indexing.glsl"

// Declares the parameter struct `Rows`. `locate(rows.batch, row, offsets)` finds a row's start.
#define DECLARE_ROWS(RANK, OPERANDS)     \
  DECLARE_INDEXER(Batch, RANK, OPERANDS) \
  struct Rows {                          \
    Index count;                         \
    Index size;                          \
    Index steps[OPERANDS];               \
    Batch batch;                         \
  };
