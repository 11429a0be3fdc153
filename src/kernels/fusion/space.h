// The positions over which a fused kernel runs, and where each operation's elements lie among them.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/fusion/trace.h"

namespace hekla::kernels::fusion {

// The positions from `low` up to `high` along each dimension.
struct Box {
  Extents low{};
  Extents high{};
  bool operator==(const Box&) const = default;
};

// At each position in the box, an offset: `offset` plus each coordinate times its stride.
struct Access {
  int64_t offset = 0;
  Extents strides{};
  Box box;
  bool operator==(const Access&) const = default;
};

// At each position in the box, an element of an operation. Its coordinates are `start` at the zero
// position. Moving along the space's dimension d adds steps[d] to the coordinate dims[d].
struct Placement {
  Extents start{};
  Extents dims{};
  Extents steps{};
  Box box;

  bool operator==(const Placement&) const = default;
  // For an operand of that operation.
  [[nodiscard]] Access access(const Extents& strides) const;
};

class Space {
 public:
  // The first `reduced_rank` dimensions lie within a reduction's slices.
  Space(const Extents& sizes, int rank, int reduced_rank);

  [[nodiscard]] const Extents& sizes() const { return sizes_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int reduced_rank() const { return reduced_rank_; }
  [[nodiscard]] Box whole() const { return {{}, sizes_}; }
  // Counts through the dimensions from `first` on.
  [[nodiscard]] Access dense(int first = 0) const;
  // Whether the access reaches each of a dense tensor's elements once, by those dimensions alone.
  [[nodiscard]] bool is_one_to_one(const Access& access, int first) const;

  // Which elements of an operand the access reaches. It is empty if they are no such placement.
  std::optional<Placement> place(const Access& access, const Extents& sizes,
                                 const Extents& strides);
  // After place() has failed: splits a dimension, if that can make it succeed. Every access and
  // placement must then be made anew.
  bool refine();

 private:
  Extents sizes_;
  int rank_;
  int reduced_rank_;
  int split_dim_ = kNone;
  int32_t split_size_ = 0;
};

}  // namespace hekla::kernels::fusion
