// Convolutions of 3 × 3 taps that read each element of the image once for all nine. Views are
// grouped, as in conv/layout/im2col.h, and the weight satisfies suits_halo.
//
// Each has several plans. `estimate` lists them with their times in cycles, numbered from zero.
#pragma once

#include <optional>

#include "gpu/tuner.h"
#include "kernels/conv/direct/padded_image.h"

namespace hekla::kernels {

struct HaloCorrelation {
  const View& output;
  const View& image;
  const Sweeps& sweeps;
  const View& weight;
  const std::optional<View>& bias;  // At each element of the output.

  [[nodiscard]] gpu::Estimates estimate() const;
  void run(int plan) const;
};

struct HaloWeightGradient {
  const View& weight;
  const View& gradient;
  const View& image;
  const Sweeps& sweeps;

  [[nodiscard]] gpu::Estimates estimate() const;
  void run(int plan) const;
};

}  // namespace hekla::kernels
