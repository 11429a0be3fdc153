#include "kernels/gemm/axis.h"

#include <bit>
#include <cstdlib>
#include <limits>

#include "kernels/core/reciprocal.h"

namespace hekla::kernels {

Axis& Axis::add(const Dimension& inner) {
  size_ *= inner.size;
  if (inner.size == 1) return *this;
  if (!dimensions_.empty()) {
    Dimension& outer = dimensions_.back();
    if (outer.stride == inner.stride * inner.size &&
        outer.guard_step == inner.guard_step * inner.size) {
      outer = {outer.size * inner.size, inner.stride, inner.guard_step};
      return *this;
    }
  }
  dimensions_.push_back(inner);
  return *this;
}

int64_t Axis::pitch() const {
  const int64_t stride = innermost().stride;
  return stride == 0 ? std::numeric_limits<int64_t>::max() : std::abs(stride);
}

uint64_t Axis::alignment_bits(bool but_innermost) const {
  uint64_t bits = 0;
  for (const Dimension& dimension : dimensions_) {
    if (!but_innermost || &dimension != &dimensions_.back()) {
      bits |= static_cast<uint64_t>(dimension.stride);
    } else if (rank() > 1) {
      bits |= static_cast<uint64_t>(dimension.size);
    }
  }
  return bits;
}

// The kernel never forms a remainder. It multiplies each successive quotient by that dimension's
// stride less what the dimension inside it has already counted.
void Axis::push(gpu::Launch& launch, IndexWidth width, bool is_guarded) const {
  Dimension inner{0, 0, 0};
  for (int dim = rank() - 1; dim >= 0; --dim) {
    const Dimension own = dimensions_.empty() ? Dimension{} : dimensions_[dim];
    width.push(launch, own.stride - inner.size * inner.stride);
    if (is_guarded) width.push(launch, own.guard_step - inner.size * inner.guard_step);
    if (dim == 0) break;
    const auto divisor = static_cast<uint64_t>(std::max<int64_t>(own.size, 2));
    const int shift = static_cast<int>(std::bit_width(divisor - 1));
    const uint64_t multiplier = scaled_reciprocal(divisor, (width.is_wide() ? 63 : 31) + shift);
    width.push(launch, static_cast<int64_t>(multiplier));
    width.push(launch, shift - 1);
    inner = own;
  }
}

void Guard::push(gpu::Launch& launch, IndexWidth width) const {
  width.push(launch, offset);
  for (const uint64_t word : {start, sizes, flags}) width.push(launch, static_cast<int64_t>(word));
}

int64_t Guard::add(int64_t size, int64_t first, int64_t lowest, int64_t highest) {
  if (lowest >= 0 && highest < size) return 0;
  const auto span = static_cast<uint64_t>(std::max({size - lowest, size, highest + 1}));
  const int place = static_cast<int>(std::bit_width(flags));
  if (place + std::bit_width(span - 1) >= 63) {
    gpu::raise(gpu::ErrorKind::Value, gpu::current_operator(),
               ": the padded input would have more than 2^59 positions. Use less padding.");
  }
  const uint64_t flag = std::bit_ceil(span);
  start += (flag + static_cast<uint64_t>(first)) << place;
  sizes += static_cast<uint64_t>(size) << place;
  flags |= flag << place;
  return int64_t{1} << place;
}

}  // namespace hekla::kernels
