// One side of a matrix that is folded from several dimensions of a tensor.
#pragma once

#include <cstdint>

#include "gpu/launch.h"
#include "gpu/support/fixed_vector.h"
#include "kernels/core/indexing.h"

namespace hekla::kernels {

// Maps a position to an offset and to a guard word (see Guard), both linear in its coordinates.
class Axis {
 public:
  struct Dimension {
    int64_t size = 1;
    int64_t stride = 0;
    int64_t guard_step = 0;
  };

  Axis() = default;
  Axis(int64_t size, int64_t stride) { add({size, stride}); }

  // Appends a dimension inside those that are there, and merges it where it can.
  Axis& add(const Dimension& inner);

  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] int rank() const { return std::max(1, static_cast<int>(dimensions_.size())); }
  [[nodiscard]] Dimension innermost() const {
    return dimensions_.empty() ? Dimension{} : dimensions_.back();
  }
  // How far apart neighbouring positions lie; huge for an axis that does not move.
  [[nodiscard]] int64_t pitch() const;

  // The union of the strides' bits, with `but_innermost` taking that one's size instead. The
  // size of a plain axis does not count, as only its last vector can be partial.
  [[nodiscard]] uint64_t alignment_bits(bool but_innermost) const;

  // Appends the struct that DECLARE_AXIS declares.
  void push(gpu::Launch& launch, IndexWidth width, bool is_guarded = false) const;

 private:
  gpu::FixedVector<Dimension, 6> dimensions_;  // The outermost first.
  int64_t size_ = 1;
};

// Tells padding from data in one test, however many dimensions are padded. Each has a field in a
// word, which holds its coordinate plus a flag bit: the flag is set where the coordinate is not
// negative, and clear once the size has been taken away where it is below that size.
struct Guard {
  int64_t offset = 0;  // Of position zero, which may lie in the padding.
  uint64_t start = 0;
  uint64_t sizes = 0;
  uint64_t flags = 0;

  // Adds a dimension of `size` whose coordinates run from `lowest` to `highest` and are `first` at
  // position zero. Returns what one step along it adds to the word, or zero if it is never left.
  int64_t add(int64_t size, int64_t first, int64_t lowest, int64_t highest);

  // Appends the struct Guard.
  void push(gpu::Launch& launch, IndexWidth width) const;

  [[nodiscard]] bool is_used() const { return flags != 0; }
  [[nodiscard]] bool is_wide() const { return flags >> 32 != 0; }
};

}  // namespace hekla::kernels
