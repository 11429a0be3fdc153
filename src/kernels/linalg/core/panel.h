// Divides the work on a panel: at most a tile's width of columns, of any height. The host half of
// held_panel.glsl and panel.glsl.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/linalg/core/kernel.h"

namespace hekla::kernels::linalg {

// A panel that one workgroup holds in registers, and factorises in one launch.
class HeldPanel {
 public:
  explicit HeldPanel(const Matrix& matrix)
      : matrix_(matrix),
        threads_(
            std::clamp<int64_t>(ceiling(matrix.rows),
                                std::max(kLargeTile, matrix.device().capabilities().subgroup_size),
                                gpu::kDefaultWorkgroupSize)),
        items_(ceiling(divide_up(matrix.rows, threads_))),
        width_(std::min({int64_t{tile_for(matrix, matrix.columns)},
                         kMostBytesPerThread / (items_ * matrix.number_bytes()),
                         kMostBytesPerRowOfItems / (threads_ * matrix.number_bytes())})) {}

  [[nodiscard]] bool fits() const { return width_ >= kFewestColumns; }

  // The columns that the next step of a blocked factorisation of the matrix takes.
  [[nodiscard]] int64_t block() const {
    const int64_t block = block_for(matrix_, matrix_.columns);
    return fits() && matrix_.columns <= block ? width_ : block;
  }

  // `add_operands` appends what follows the matrix.
  template <class AddOperands>
  void factor(const char* source, const AddOperands& add_operands) const {
    Kernel kernel(source, matrix_, static_cast<int>(width_), static_cast<int>(threads_));
    add_operands(kernel.define("ITEMS", items_).writes(matrix_));
    kernel.run(1, items_ * matrix_.columns);
  }

 private:
  // Half of the registers that a thread can have.
  static constexpr int64_t kMostBytesPerThread = 512;
  // Half of them pass through shared memory.
  static constexpr int64_t kMostBytesPerRowOfItems = 32768;
  // Between narrower panels there would be more launches than one for each column.
  static constexpr int64_t kFewestColumns = 8;

  static int64_t ceiling(int64_t count) {
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
  }

  Matrix matrix_;
  int64_t threads_;
  int64_t items_;
  int64_t width_;
};

// A taller one, which is shared among workgroups and takes a launch for each column.
class SplitPanel {
 public:
  explicit SplitPanel(const Matrix& matrix)
      : matrix_(matrix),
        chunks_(divide_up(matrix.rows, kChunkRows)),
        summaries_(matrix, tile() + 1, 2 * (groups() + 1)) {}

  // `add_operands` appends what lies between the two matrices and the step.
  template <class AddOperands>
  void factor(const char* source, const AddOperands& add_operands) const {
    for (int64_t step = -1; step < matrix_.columns; ++step) {
      Kernel kernel(source, matrix_, tile(), kChunkRows);
      add_operands(kernel.define("HEIGHT", kChunkRows).writes(matrix_).writes(summaries_));
      kernel.push(step).run(groups(), kPassesPerStep * divide_up(chunks_, groups()));
    }
  }

 private:
  static constexpr int kChunkRows = gpu::kDefaultWorkgroupSize;
  // Every workgroup reads a summary from each of the others, with a thread for each.
  static constexpr int64_t kMostGroups = 128;
  static constexpr int64_t kPassesPerStep = 4;

  [[nodiscard]] int64_t groups() const { return std::min(chunks_, kMostGroups); }
  [[nodiscard]] int tile() const { return tile_for(matrix_, kChunkRows); }

  Matrix matrix_;
  int64_t chunks_;
  Scratch summaries_;  // Each has a number for every column, and one more.
};

}  // namespace hekla::kernels::linalg
