// Turns a position in a shape into each operand's offset. The host half of glsl/indexing.glsl.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "gpu/launch.h"
#include "kernels/core/view.h"

namespace hekla::kernels {

// The width of a kernel's `Index`: 32 bits where every position and element offset fits.
class IndexWidth {
 public:
  // `largest` bounds the positions and offsets. Some room is left for a tile's overhang.
  explicit IndexWidth(int64_t largest);
  static IndexWidth covering(std::initializer_list<const View*> views);

  [[nodiscard]] bool is_wide() const { return is_wide_; }

  // Defines INDEX_BITS.
  void define(gpu::Launch& launch) const { launch.define("INDEX_BITS", is_wide_ ? 64 : 32); }
  // Append an `Index` and a `Divisor`.
  void push(gpu::Launch& launch, int64_t value) const {
    is_wide_ ? launch.push(value) : launch.push(static_cast<int32_t>(value));
  }
  void push_divisor(gpu::Launch& launch, int64_t value) const;

 private:
  bool is_wide_;
};

// A shape with the strides of several operands. Dimension 0 is the innermost, unlike a View's.
class Indexer {
 public:
  static constexpr size_t kMaxOperands = 12;

  // Both take dimensions in a View's order.
  explicit Indexer(const Dims& view_sizes);
  Indexer& add(const Dims& view_strides);

  // Reorders dimensions so that the first operands are walked through memory in order. Only for
  // work whose result does not depend on the order of positions.
  Indexer& sort();
  // Drops dimensions of size 1 and joins neighbours where every operand allows. One always remains.
  Indexer& merge();
  void erase(int dim);

  [[nodiscard]] int rank() const { return static_cast<int>(sizes.size()); }
  [[nodiscard]] int64_t count() const { return product(sizes); }
  // Bounds the positions and every operand's offsets, for IndexWidth.
  [[nodiscard]] int64_t largest_index() const;

  // The rank to give DECLARE_INDEXER: rounded up, which bounds the number of variants.
  [[nodiscard]] int kernel_rank() const;
  // Appends the struct that DECLARE_INDEXER declares.
  void push(gpu::Launch& launch, IndexWidth width) const;

  Dims sizes;
  gpu::FixedVector<Dims, kMaxOperands> strides;  // By operand, then by dimension.

 private:
  void swap(int first, int second);
};

}  // namespace hekla::kernels
