// Samples pictures of two or three axes at given points.
#pragma once

#include <optional>

#include "kernels/core/view.h"

namespace hekla::kernels {

// A grid runs from -1 to 1 between the picture's edges or the centres of its corner pixels, or it
// counts pixels. The values are those of grid_sample.glsl.
enum class GridUnits : uint8_t { Edges, CornerCentres, Pixels };

// The operands that both passes read. `grid` has a batch, the points' axes and their coordinates.
struct GridSampling {
  View picture;
  View grid;
  int taps;     // On each axis: 1 for nearest, 2 for linear, 4 for cubic.
  int padding;  // 0 for zeros, 1 for the border, 2 for reflection.
  GridUnits units;
};

void grid_sample(const View& samples, const GridSampling& sampling);

// The two ways to the picture's gradient. Without either, only the grid's is found.
struct PictureGradient {
  // Float32 zeros that are added to with float atomics.
  std::optional<View> sums;
  // Dense, with an element for each tap of each point: its position in the plane as Int64 (one past
  // the last for a tap outside), and its weight in the value type.
  std::optional<View> places;
  std::optional<View> weights;
};

// `grad_grid` is dense.
void grid_sample_backward(const View& grad_grid, const PictureGradient& grad_picture,
                          const View& grad_samples, const GridSampling& sampling);

}  // namespace hekla::kernels
