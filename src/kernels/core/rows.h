// Operands seen as rows along one dimension. The host half of glsl/rows.glsl.
#pragma once

#include <initializer_list>

#include "kernels/core/indexing.h"
#include "kernels/core/view.h"

namespace hekla::kernels {

struct Rows {
  // The views agree in every other dimension. The first gives the length and the order of the rows.
  Rows(std::initializer_list<const View*> views, int dim);

  [[nodiscard]] int64_t count() const { return batch.count(); }
  // Appends the struct that DECLARE_ROWS declares, with batch.kernel_rank() as its rank.
  void push(gpu::Launch& launch, IndexWidth width) const;

  int64_t length;
  Dims steps;  // Each operand's stride along a row.
  Indexer batch;
};

}  // namespace hekla::kernels
