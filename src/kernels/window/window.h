// The host half of window.glsl, for the launchers of this folder.
#pragma once

#include "gpu/launch.h"
#include "kernels/core/indexing.h"
#include "kernels/core/view.h"

namespace hekla::kernels {

// A backward pass writes the input's gradient as its target, from the output's as its source.
enum class Pass : uint8_t { Forward, Backward };

// The COMBINE values of window.glsl.
enum class Combine : uint8_t { Copy, Sum, Maximum, Route };

// Each has a batch dimension, a channel dimension, and one to three axes.
struct WindowOperands {
  const View& target;
  const View& source;
  const View* indices = nullptr;  // Of maxima, in the shape of the forward output.

  [[nodiscard]] int axes() const { return target.rank() - 2; }
  // The source's columns for each of the target's.
  [[nodiscard]] int64_t spread() const { return source.sizes.back() / target.sizes.back(); }
};

// Pushes what every window kernel takes. The caller then pushes its `struct Rule`, and dispatches.
class WindowLaunch {
 public:
  // The target is not empty. `largest` bounds the rule's own arithmetic. `spacing` is about how
  // many taps of the last axis one window has and the next does not share.
  WindowLaunch(const char* kernel, Combine combine, Pass pass, const WindowOperands& operands,
               int64_t largest = 0, int64_t spacing = 1);

  gpu::Launch& launch() { return launch_; }
  WindowLaunch& push(const Dims& values);
  WindowLaunch& push_divisors(const Dims& values);

  // `taps` estimates how many elements of the source each element of the target reads.
  void dispatch(double taps);

 private:
  gpu::Launch launch_;
  IndexWidth width_;
  int64_t elements_;
  int64_t groups_ = 0;
};

// The sizes of a view's axes.
inline Dims axis_sizes(const View& view) { return {view.sizes.begin() + 2, view.sizes.end()}; }

}  // namespace hekla::kernels
