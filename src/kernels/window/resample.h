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

void resample(Pass pass, const WindowOperands& operands, const Resampling& resampling);

}  // namespace hekla::kernels
