// Direct convolution of 3 × 3 taps, which reads each element of the image once for all nine. Views
// are grouped, as in conv/layout/im2col.h, and the weight satisfies suits_direct.
//
// Each has several plans. `estimate` lists them with their times in cycles, numbered from zero.
#pragma once

#include <optional>

#include "gpu/tuner.h"
#include "kernels/conv/direct/padded_image.h"

namespace hekla::kernels {

struct DirectCorrelation {
  const View& output;
  const View& image;
  const Sweeps& sweeps;
  const View& weight;
  const std::optional<View>& bias;  // At each element of the output.

  [[nodiscard]] gpu::Estimates estimate() const;
  void run(int plan) const;
};

struct DirectWeightGradient {
  const View& weight;
  const View& gradient;
  const View& image;
  const Sweeps& sweeps;

  [[nodiscard]] gpu::Estimates estimate() const;
  void run(int plan) const;
};

}  // namespace hekla::kernels
