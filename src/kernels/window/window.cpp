#include "kernels/window/window.h"

#include <algorithm>
#include <array>

namespace hekla::kernels {
namespace {

// More components share one position's taps more widely, and cost registers.
constexpr int64_t kWidestVector = 8;
// A thread takes several planes only if that leaves each core this many threads.
constexpr int64_t kFewestThreadsPerCore = 512;
// The instructions that a tap costs, which bound the time of a wide window.
constexpr double kOperationsPerTap = 16;

using Operands = std::array<const View*, 3>;

int64_t largest_index(const WindowOperands& operands, int64_t largest) {
  for (const View* view : {&operands.target, &operands.source, operands.indices}) {
    if (view != nullptr) largest = std::max(largest, view->extent());
  }
  // A maximum's index counts the positions of a plane, which an expanded source has more of.
  const int64_t places = operands.indices != nullptr ? product(axis_sizes(operands.source)) : 0;
  const Dims& sizes = operands.source.sizes;
  return std::max({largest, operands.target.numel(), places, *std::ranges::max_element(sizes)});
}

// The most channels, up to `components`, that every operand can move as aligned vectors.
int64_t packed_width(const Operands& views, int64_t vector_width) {
  for (const View* view : views) {
    if (view->strides[1] != 1) return 1;
    int64_t multiples = view->sizes[1] | static_cast<int64_t>(view->address) / size_of(view->dtype);
    for (int dim = 0; dim < view->rank(); ++dim) {
      if (dim != 1 && view->sizes[dim] > 1) multiples |= view->strides[dim];
    }
    while (multiples % vector_width != 0) vector_width /= 2;
  }
  return vector_width;
}

bool has_channels_last(const View& view) {
  for (int dim = 2; dim < view.rank(); ++dim) {
    if (view.sizes[dim] > 1 && view.strides[dim] < view.strides[1]) return false;
  }
  return view.sizes[1] > 1;
}

// Threads with windows far apart would each read a cache line of their own.
int64_t team_size(int64_t spacing) { return spacing >= 24 ? 32 : (spacing >= 6 ? 8 : 1); }

bool has_even_planes(const View* view) {
  return view->strides[0] == view->sizes[1] * view->strides[1];
}

}  // namespace

WindowLaunch::WindowLaunch(const char* kernel, Combine combine, Pass pass,
                           const WindowOperands& operands, int64_t largest, int64_t spacing)
    : launch_(operands.target.device(), kernel),
      width_(largest_index(operands, largest)),
      elements_(operands.target.numel()) {
  const View& target = operands.target;
  const Operands views{&target, &operands.source,
                       operands.indices != nullptr ? operands.indices : &target};
  const int64_t element_size = size_of(target.dtype);
  const bool is_channels_last = has_channels_last(target);
  int64_t channels = target.sizes[1];
  int64_t vector_width = std::min(kWidestVector, kVectorBytes / element_size);
  const gpu::Capabilities& device = launch_.device().capabilities();
  const int64_t wanted = kFewestThreadsPerCore * device.core_count;
  int64_t team = std::min<int64_t>(team_size(spacing), device.subgroup_size);
  if (is_channels_last) {
    vector_width = packed_width(views, vector_width);
    if (elements_ >= vector_width * wanted) team = 1;
  } else {
    if (std::ranges::all_of(views, has_even_planes)) channels *= target.sizes[0];
    while (vector_width > 1 &&
           (channels % vector_width != 0 || elements_ * team < vector_width * wanted))
      vector_width /= 2;
  }
  const int64_t teams = elements_ / vector_width;
  groups_ = divide_up(teams * team, gpu::kDefaultWorkgroupSize);

  launch_
      .define("ELEMENT",
              glsl_name(combine == Combine::Copy ? bits_type(element_size) : target.dtype))
      .define("COMBINE", static_cast<int>(combine))
      .define("BACKWARD", pass == Pass::Backward)
      .define("HAS_INDICES", operands.indices != nullptr)
      .define("AXES", operands.axes())
      .define("VECTOR_WIDTH", vector_width)
      .define("TEAM", team)
      .define("PACKED", is_channels_last && vector_width > 1);
  width_.define(launch_);
  const int64_t groups = channels / vector_width;
  push({teams}).push_divisors({is_channels_last ? groups : 1, is_channels_last ? 1 : groups});
  push_divisors(axis_sizes(target)).push(axis_sizes(operands.source));
  for (int dim = 0; dim < target.rank(); ++dim) {
    for (const View* view : views) width_.push(launch_, view->strides[dim]);
  }
  launch_.writes(target).reads(operands.source);
  const gpu::Range indices = operands.indices != nullptr ? *operands.indices : gpu::Range{};
  combine == Combine::Maximum ? launch_.writes(indices) : launch_.reads(indices);
}

WindowLaunch& WindowLaunch::push(const Dims& values) {
  for (const int64_t value : values) width_.push(launch_, value);
  return *this;
}

WindowLaunch& WindowLaunch::push_divisors(const Dims& values) {
  for (const int64_t value : values) width_.push_divisor(launch_, value);
  return *this;
}

void WindowLaunch::dispatch(double taps) {
  launch_.computes(static_cast<double>(elements_) * taps * kOperationsPerTap).dispatch(groups_);
}

}  // namespace hekla::kernels
