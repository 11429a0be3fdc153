#include "kernels/window/pool.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace hekla::kernels {
namespace {

Dims reach_of(const Sliding& sliding) {
  Dims reach;
  for (size_t axis = 0; axis < sliding.kernel.size(); ++axis) {
    reach.push_back((sliding.kernel[axis] - 1) * sliding.dilation[axis] + 1);
  }
  return reach;
}

// Bounds the coordinates of windows that hang over the edges of `picture`.
int64_t largest_coordinate(const View& picture, const Sliding& sliding, const Dims& reach) {
  int64_t largest = 0;
  for (size_t axis = 0; axis < reach.size(); ++axis) {
    largest = std::max(largest, picture.sizes[2 + axis] + 2 * sliding.padding[axis] + reach[axis] +
                                    sliding.stride[axis] + sliding.dilation[axis]);
  }
  return std::max(largest, product(sliding.kernel));
}

// The windows that cover one element, on average.
double overlap_of(const Sliding& sliding) {
  return static_cast<double>(product(sliding.kernel)) /
         static_cast<double>(product(sliding.stride));
}

void slide(Combine combine, Pass pass, const WindowOperands& operands, const Sliding& sliding,
           Averaging averaging) {
  if (operands.target.empty()) return;
  const bool is_forward = pass == Pass::Forward;
  const Dims reach = reach_of(sliding);
  const int64_t largest =
      largest_coordinate(is_forward ? operands.source : operands.target, sliding, reach);
  WindowLaunch window("kernels/window/sliding.glsl", combine, pass, operands,
                      std::max(largest, std::abs(averaging.fixed_divisor)),
                      is_forward ? std::min(sliding.kernel.back(), operands.spread()) : 1);
  window.push(reach).push(sliding.padding);
  if (is_forward) window.push(sliding.stride);
  window.push_divisors(is_forward ? sliding.dilation : sliding.stride);
  window.push({averaging.fixed_divisor}).launch().push<int32_t>(averaging.counts_padding);
  window.dispatch(is_forward ? static_cast<double>(product(sliding.kernel)) : overlap_of(sliding));
}

void adapt(Combine combine, Pass pass, const WindowOperands& operands) {
  if (operands.target.empty()) return;
  int64_t largest = 0;
  double taps = 1;
  for (int dim = 2; dim < operands.target.rank(); ++dim) {
    const int64_t target = operands.target.sizes[dim];
    const int64_t source = operands.source.sizes[dim];
    largest = std::max(largest, (target + 1) * (source + 1));
    taps *= static_cast<double>(divide_up(source, target));
  }
  WindowLaunch("kernels/window/adaptive.glsl", combine, pass, operands, largest, operands.spread())
      .push_divisors(axis_sizes(operands.source))
      .dispatch(taps);
}

Combine maximum_in(Pass pass) { return pass == Pass::Forward ? Combine::Maximum : Combine::Route; }

}  // namespace

void max_pool(Pass pass, const WindowOperands& operands, const Sliding& sliding) {
  slide(maximum_in(pass), pass, operands, sliding, {});
}

void average_pool(Pass pass, const WindowOperands& operands, const Sliding& sliding,
                  Averaging averaging) {
  slide(Combine::Sum, pass, operands, sliding, averaging);
}

void adaptive_max_pool(Pass pass, const WindowOperands& operands) {
  adapt(maximum_in(pass), pass, operands);
}

void adaptive_average_pool(Pass pass, const WindowOperands& operands) {
  adapt(Combine::Sum, pass, operands);
}

void fold(const View& target, const View& windows, const Sliding& sliding) {
  if (target.empty()) return;
  const int axes = target.rank() - 2;
  const auto slice = [&](const Dims& values, int first) {
    return Dims(values.begin() + first, values.begin() + first + axes);
  };
  const Dims counts = slice(windows.sizes, 2 + axes);
  const Dims window_strides = slice(windows.strides, 2 + axes);
  const Dims tap_strides = slice(windows.strides, 2);

  // The engine sees each axis as the span of offsets that its two dimensions cover. Vectors need
  // those offsets aligned, so the spans count in the largest step that divides them all.
  View source = windows;
  source.sizes.resize(target.rank());
  source.strides.resize(target.rank());
  Dims window_steps;
  Dims tap_steps;
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t step = std::max<int64_t>(std::gcd(window_strides[axis], tap_strides[axis]), 1);
    window_steps.push_back(window_strides[axis] / step);
    tap_steps.push_back(tap_strides[axis] / step);
    const int64_t span =
        (counts[axis] - 1) * window_steps[axis] + (sliding.kernel[axis] - 1) * tap_steps[axis] + 1;
    source.sizes[2 + axis] = windows.empty() ? 0 : span;
    source.strides[2 + axis] = step;
  }
  const Dims reach = reach_of(sliding);
  WindowLaunch window("kernels/window/fold.glsl", Combine::Sum, Pass::Backward, {target, source},
                      largest_coordinate(target, sliding, reach));
  window.push(reach).push(sliding.padding).push_divisors(sliding.stride);
  window.push_divisors(sliding.dilation).push(windows.empty() ? Dims(axes, 0) : counts);
  window.push(window_steps).push(tap_steps).dispatch(overlap_of(sliding));
}

}  // namespace hekla::kernels
