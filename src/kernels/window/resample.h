// Resizes one to three axes.
#pragma once

#include <array>
#include <optional>

#include "kernels/window/window.h"

namespace hekla::kernels {

enum class Filter : uint8_t {
  Nearest,
  NearestExact,
  Linear,
  Cubic,
  Area,  // OpenCV's, which only resample_by_tables takes.
  AntialiasedLinear,
  AntialiasedCubic,
  Lanczos,
};

struct Resampling {
  Filter filter;
  bool aligns_corners;
  // Outputs for each input, by axis, where that is not simply the ratio of the sizes.
  std::array<std::optional<double>, 3> factors;
};

inline int taps_of(Filter filter) {
  if (filter == Filter::Nearest || filter == Filter::NearestExact) return 1;
  if (filter == Filter::Lanczos) return 6;
  return filter == Filter::Linear || filter == Filter::AntialiasedLinear ? 2 : 4;
}

inline bool is_antialiased(Filter filter) { return filter >= Filter::AntialiasedLinear; }

// Inputs for each output, rounded as PyTorch rounds it.
template <class Real>
Real scale_of(const Resampling& resampling, int axis, int64_t input, int64_t output) {
  if (is_antialiased(resampling.filter) && input == output) return 1;
  if (resampling.aligns_corners) {
    return output > 1 ? static_cast<Real>(input - 1) / static_cast<Real>(output - 1) : 0;
  }
  const double factor = resampling.factors[axis].value_or(0);
  if (factor > 0) return static_cast<Real>(1 / factor);
  return static_cast<Real>(input) / static_cast<Real>(output);
}

void resample(Pass pass, const WindowOperands& operands, const Resampling& resampling);

}  // namespace hekla::kernels
