#include "kernels/core/indexing.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <iterator>
#include <utility>

#include "gpu/support/settings.h"
#include "kernels/core/reciprocal.h"

namespace hekla::kernels {
namespace {

constexpr int64_t kLargestNarrowIndex = (int64_t{1} << 31) - (int64_t{1} << 24);

}  // namespace

IndexWidth::IndexWidth(int64_t largest)
    : is_wide_(largest > kLargestNarrowIndex || gpu::settings().disabled.index32) {}

IndexWidth IndexWidth::covering(std::initializer_list<const View*> views) {
  int64_t largest = 0;
  for (const View* view : views) largest = std::max({largest, view->numel(), view->extent()});
  return IndexWidth(largest);
}

void IndexWidth::push_divisor(gpu::Launch& launch, int64_t value) const {
  value = std::max<int64_t>(value, 1);
  push(launch, value);
  const auto divisor = static_cast<uint64_t>(value);
  const int shift = static_cast<int>(std::bit_width(divisor - 1));
  if (is_wide_) {
    launch.push(scaled_reciprocal(divisor, 64 + shift));
  } else {
    launch.push(static_cast<uint32_t>(scaled_reciprocal(divisor, 32 + shift))).push(shift);
  }
}

Indexer::Indexer(const Dims& view_sizes)
    : sizes(std::reverse_iterator(view_sizes.end()), std::reverse_iterator(view_sizes.begin())) {}

Indexer& Indexer::add(const Dims& view_strides) {
  strides.emplace_back(std::reverse_iterator(view_strides.end()),
                       std::reverse_iterator(view_strides.begin()));
  return *this;
}

void Indexer::swap(int first, int second) {
  std::swap(sizes[first], sizes[second]);
  for (Dims& operand : strides) std::swap(operand[first], operand[second]);
}

void Indexer::erase(int dim) {
  sizes.erase(dim);
  for (Dims& operand : strides) operand.erase(dim);
}

Indexer& Indexer::sort() {
  for (int dim = rank() - 1; dim >= 0; --dim) {
    if (sizes[dim] == 1) erase(dim);
  }
  // The first operand that moves along both dimensions decides.
  const auto belongs_inside = [&](int outer, int inner) {
    for (const Dims& operand : strides) {
      const int64_t first = std::abs(operand[outer]);
      const int64_t second = std::abs(operand[inner]);
      if (first != 0 && second != 0 && first != second) return first < second;
    }
    return false;
  };
  for (int next = 1; next < rank(); ++next) {
    for (int dim = next; dim > 0 && belongs_inside(dim, dim - 1); --dim) swap(dim, dim - 1);
  }
  return *this;
}

Indexer& Indexer::merge() {
  for (int dim = rank() - 1; dim >= 0; --dim) {
    if (sizes[dim] == 1) {
      erase(dim);
    } else if (dim + 1 < rank() && std::ranges::all_of(strides, [&](const Dims& operand) {
                 return operand[dim + 1] == operand[dim] * sizes[dim];
               })) {
      sizes[dim] *= sizes[dim + 1];
      erase(dim + 1);
    }
  }
  if (sizes.empty()) {
    sizes.push_back(1);
    for (Dims& operand : strides) operand.push_back(0);
  }
  return *this;
}

int64_t Indexer::largest_index() const {
  int64_t largest = count();
  for (const Dims& operand : strides) {
    int64_t span = 0;
    for (int dim = 0; dim < rank(); ++dim) span += (sizes[dim] - 1) * std::abs(operand[dim]);
    largest = std::max(largest, span);
  }
  return largest;
}

int Indexer::kernel_rank() const {
  if (rank() <= 4) return std::max(rank(), 1);
  return rank() <= 6 ? 6 : static_cast<int>(std::bit_ceil(sizes.size()));
}

void Indexer::push(gpu::Launch& launch, IndexWidth width) const {
  const int padded = kernel_rank();
  for (int dim = 0; dim < padded; ++dim) width.push_divisor(launch, dim < rank() ? sizes[dim] : 1);
  for (int dim = 0; dim < padded; ++dim) {
    for (const Dims& operand : strides) width.push(launch, dim < rank() ? operand[dim] : 0);
  }
}

}  // namespace hekla::kernels
