// A number that the host passes to a kernel.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

#include "kernels/core/dtype.h"

namespace hekla::kernels {

class Scalar {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a number is a Scalar.
  Scalar(std::integral auto value)
      : integer_(static_cast<int64_t>(value)), real_(static_cast<double>(value)), is_real_(false) {}
  Scalar(std::floating_point auto value) : real_(value) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] double real() const { return real_; }
  [[nodiscard]] int64_t integer() const {
    return is_real_ ? static_cast<int64_t>(real_) : integer_;
  }

  // The number as a value_type(dtype), for a uint64_t parameter that GLSL reads with FROM_BITS.
  [[nodiscard]] uint64_t bits(DType dtype) const {
    if (dtype == DType::Float64) return std::bit_cast<uint64_t>(real_);
    if (!is_floating(dtype)) return static_cast<uint64_t>(integer());
    return std::bit_cast<uint32_t>(is_real_ ? static_cast<float>(real_)
                                            : static_cast<float>(integer_));
  }

 private:
  int64_t integer_ = 0;
  double real_;
  bool is_real_ = true;
};

}  // namespace hekla::kernels
