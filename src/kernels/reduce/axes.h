// A set of a view's dimensions.
#pragma once

#include <cstdint>

namespace hekla::kernels {

class Axes {
 public:
  constexpr Axes() = default;
  static constexpr Axes all() { return Axes(~uint64_t{0}); }
  static constexpr Axes only(int dim) { return Axes(uint64_t{1} << dim); }
  static constexpr Axes all_but(int dim) { return Axes(~only(dim).bits_); }
  static constexpr Axes before(int dim) { return Axes(only(dim).bits_ - 1); }
  static constexpr Axes from(int dim) { return Axes(~before(dim).bits_); }

  [[nodiscard]] constexpr bool has(int dim) const { return (bits_ >> dim & 1) != 0; }
  [[nodiscard]] constexpr Axes without(int dim) const { return Axes(bits_ & all_but(dim).bits_); }
  constexpr Axes operator|(Axes other) const { return Axes(bits_ | other.bits_); }

 private:
  explicit constexpr Axes(uint64_t bits) : bits_(bits) {}

  uint64_t bits_ = 0;
};

}  // namespace hekla::kernels
