// A tensor as kernels see it: an address, sizes and strides.
#pragma once

#include <cstdint>

#include "gpu/device.h"
#include "gpu/support/address.h"
#include "gpu/support/fixed_vector.h"
#include "gpu/support/rounding.h"
#include "kernels/core/dtype.h"

namespace hekla::kernels {

inline constexpr size_t kMaxRank = 64;
using Dims = gpu::FixedVector<int64_t, kMaxRank>;

using gpu::divide_up;
using gpu::power_above;
using gpu::power_below;
using gpu::round_up;
int64_t product(const Dims& sizes);
Dims contiguous_strides(const Dims& sizes);

// Dimensions are in PyTorch's order and never negative. Strides count elements, and may be zero
// or negative. The members that return a View only do arithmetic.
struct View {
  gpu::Address address = 0;
  DType dtype = DType::Float32;
  Dims sizes;
  Dims strides;

  [[nodiscard]] int rank() const { return static_cast<int>(sizes.size()); }
  [[nodiscard]] int64_t numel() const { return product(sizes); }
  [[nodiscard]] bool empty() const { return numel() == 0; }
  [[nodiscard]] bool is_contiguous() const;
  [[nodiscard]] bool is_aligned(int64_t bytes) const { return address % bytes == 0; }
  // The distance in elements from the lowest element to just past the highest.
  [[nodiscard]] int64_t extent() const;

  // Raises for host memory. An empty view may have no address, so return early for those.
  [[nodiscard]] gpu::Device& device() const;

  // Lets a view be passed to Launch::reads and Launch::writes.
  operator gpu::Range() const;  // NOLINT(google-explicit-constructor)

  [[nodiscard]] View as_bits() const;
  [[nodiscard]] View narrow(int dim, int64_t start, int64_t length) const;
  [[nodiscard]] View select(int dim, int64_t index) const;
  [[nodiscard]] View unsqueeze(int dim) const;
  [[nodiscard]] View transpose(int first, int second) const;
  [[nodiscard]] View flip(int dim) const;
  // Broadcasts by NumPy's rule, which the caller has checked.
  [[nodiscard]] View expand(const Dims& target) const;
};

// Scratch memory for the launches that are recorded while it lives.
class Temporary {
 public:
  Temporary(gpu::Device& device, DType dtype, const Dims& sizes);
  ~Temporary();
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;

  // Contiguous, and uninitialised.
  [[nodiscard]] const View& view() const { return view_; }

 private:
  gpu::Device& device_;
  gpu::Allocator::Block* block_ = nullptr;
  View view_;
};

}  // namespace hekla::kernels
