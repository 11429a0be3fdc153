// Divides the work on a panel: a tile's width of columns, of any height. The host half of
// panel.glsl.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/linalg/kernel.h"

namespace hekla::kernels::linalg {

class Panel {
 public:
  explicit Panel(const Matrix& matrix)
      : matrix_(matrix),
        is_small_(std::max(matrix.rows, matrix.columns) <= kSmallTile),
        chunks_(divide_up(matrix.rows, kChunkRows)),
        summaries_(matrix, is_split() ? tile() + 1 : 0, 2 * (groups() + 1)) {}

  // Runs a kernel over all columns. `add_operands` appends what lies between the two matrices and
  // the step that every such kernel has.
  template <class AddOperands>
  void factor(const char* source, const AddOperands& add_operands) const {
    const int64_t steps = std::min(matrix_.rows, matrix_.columns);
    const int64_t launches = is_split() ? steps + 1 : 1;
    for (int64_t launch = 0; launch < launches; ++launch) {
      Kernel kernel(source, matrix_, tile(), is_small_ ? 0 : kChunkRows);
      kernel.define("HEIGHT", is_small_ ? kSmallTile : kChunkRows)
          .define("SPLIT", is_split())
          .writes(matrix_)
          .writes(summaries_);
      add_operands(kernel);
      kernel.push(launch - 1)
          .run(groups(), kPassesPerStep * (is_split() ? divide_up(chunks_, groups()) : steps));
    }
  }

 private:
  // The rows that a workgroup holds in registers. More would spare more panels a launch for each
  // column, but some devices could not run so large a workgroup.
  static constexpr int kChunkRows = gpu::kDefaultWorkgroupSize;
  // Every workgroup reads a summary from each of the others, with a thread for each.
  static constexpr int64_t kMostGroups = 128;
  static constexpr int64_t kPassesPerStep = 4;

  [[nodiscard]] int64_t groups() const { return std::min(chunks_, kMostGroups); }
  [[nodiscard]] bool is_split() const { return chunks_ > 1; }
  [[nodiscard]] int tile() const { return is_small_ ? kSmallTile : tile_for(matrix_, kChunkRows); }

  Matrix matrix_;
  bool is_small_;
  int64_t chunks_;
  Scratch summaries_;  // Each has a number for every column, and one more.
};

}  // namespace hekla::kernels::linalg
