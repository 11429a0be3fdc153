#include "kernels/fusion/space.h"

#include <algorithm>
#include <utility>

namespace hekla::kernels::fusion {
namespace {

// The dimension with the longest stride that is at most `distance`.
int outermost_within(int64_t distance, const Extents& sizes, const Extents& strides) {
  int found = kNone;
  for (int dim = 0; dim < kMostDims; ++dim) {
    if (sizes[dim] > 1 && strides[dim] > 0 && strides[dim] <= distance &&
        (found == kNone || strides[dim] > strides[found])) {
      found = dim;
    }
  }
  return found;
}

}  // namespace

Access Placement::access(const Extents& strides) const {
  Access access{.box = box};
  for (int dim = 0; dim < kMostDims; ++dim) {
    access.offset += int64_t{start[dim]} * strides[dim];
    access.strides[dim] = steps[dim] * strides[dims[dim]];
  }
  return access;
}

Space::Space(const Extents& sizes, int rank, int reduced_rank)
    : sizes_(sizes), rank_(rank), reduced_rank_(reduced_rank) {}

Access Space::dense(int first) const {
  Access access{0, dense_strides(sizes_, first, rank_), whole()};
  for (int dim = 0; dim < rank_; ++dim) {
    if (sizes_[dim] == 1) access.strides[dim] = 0;
  }
  return access;
}

bool Space::is_one_to_one(const Access& access, int first) const {
  if (access.offset != 0 || access.box != whole()) return false;
  gpu::FixedVector<std::pair<int32_t, int32_t>, kMostDims> dims;
  for (int dim = 0; dim < rank_; ++dim) {
    if (dim < first && access.strides[dim] != 0) return false;
    if (dim >= first && sizes_[dim] > 1) dims.emplace_back(access.strides[dim], sizes_[dim]);
  }
  std::ranges::sort(dims);
  int64_t covered = 1;
  return std::ranges::all_of(dims, [&](const auto& dim) {
    return dim.first == std::exchange(covered, covered * dim.second);
  });
}

std::optional<Placement> Space::place(const Access& access, const Extents& sizes,
                                      const Extents& strides) {
  const Box& box = access.box;
  Placement placement{.box = box};
  int64_t rest = access.offset;
  for (int dim = 0; dim < rank_; ++dim) rest += int64_t{access.strides[dim]} * box.low[dim];
  std::array<int64_t, kMostDims> highest{};
  while (rest != 0) {
    const int own = outermost_within(rest, sizes, strides);
    if (own == kNone || rest / strides[own] >= sizes[own]) return std::nullopt;
    highest[own] = placement.start[own] = static_cast<int32_t>(rest / strides[own]);
    rest %= strides[own];
  }

  for (int dim = 0; dim < rank_; ++dim) {
    const int64_t moves = box.high[dim] - box.low[dim] - 1;
    if (moves == 0 || access.strides[dim] == 0) continue;
    const int own = outermost_within(access.strides[dim], sizes, strides);
    if (own == kNone || access.strides[dim] % strides[own] != 0) return std::nullopt;
    const int32_t step = access.strides[dim] / strides[own];
    if (step * moves >= sizes[own]) {
      // The dimension runs on into the operand's next one.
      if (sizes[own] % step == 0) {
        split_dim_ = dim;
        split_size_ = sizes[own] / step;
      }
      return std::nullopt;
    }
    highest[own] += step * moves;
    if (highest[own] >= sizes[own]) return std::nullopt;
    placement.dims[dim] = own;
    placement.steps[dim] = step;
    placement.start[own] -= step * box.low[dim];
  }
  return placement;
}

bool Space::refine() {
  const int dim = std::exchange(split_dim_, kNone);
  if (dim == kNone || rank_ == kMostDims || split_size_ < 2 || sizes_[dim] % split_size_ != 0) {
    return false;
  }
  std::shift_right(sizes_.begin() + dim, sizes_.end(), 1);
  sizes_[dim + 1] /= split_size_;
  sizes_[dim] = split_size_;
  ++rank_;
  if (dim < reduced_rank_) ++reduced_rank_;
  return true;
}

}  // namespace hekla::kernels::fusion
