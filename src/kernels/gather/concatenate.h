// Joins tensors along one dimension, many in each launch.
#pragma once

#include <optional>
#include <span>
#include <utility>

#include "gpu/support/fixed_vector.h"
#include "kernels/core/view.h"

namespace hekla::kernels {

inline constexpr size_t kFewPieces = 4;

// In one launch, for up to kFewPieces inputs that have the output's dtype and are not empty. False
// if it has done nothing, because they are better transposed one by one.
bool concatenate_few(const View& output, int dim, std::span<const View> inputs);

class Concatenation {
 public:
  // `output` must outlive this.
  Concatenation(const View& output, int dim);

  // The next input, which has the output's dtype and is not empty.
  void add(const View& input);
  // Leaves the next `length` slices for the caller to fill.
  void skip(int64_t length);
  // Launches what has been added. Call it after the last input.
  void flush();

 private:
  static constexpr size_t kMostPieces = 64;
  static constexpr size_t kMostLayouts = 4;

  // Memory as dense rows, each from the joined dimension inwards. Lengths are in bytes.
  struct Rows {
    gpu::Range range;
    int64_t length;
    int64_t stride;
  };

  // Small pieces that are all laid out like the first, and where each begins in the joined
  // dimension.
  struct Alike {
    View model;
    gpu::FixedVector<std::pair<gpu::Range, int64_t>, kMostPieces> pieces;
  };

  [[nodiscard]] std::optional<Rows> as_rows(const View& view) const;
  void flush_rows();
  void add_alike(const View& input);
  void flush_alike(Alike& alike) const;

  const View& output_;
  int dim_;
  gpu::FixedVector<int, kMaxRank> order_;  // The output's dimensions, from the innermost.
  bool has_rows_;
  int64_t flushed_ = 0;
  int64_t added_ = 0;
  gpu::FixedVector<Rows, kMostPieces> pieces_;
  gpu::FixedVector<Alike, kMostLayouts> alike_;
};

}  // namespace hekla::kernels
