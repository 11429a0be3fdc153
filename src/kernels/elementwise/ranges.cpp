#include "kernels/elementwise/ranges.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/elementwise/elementwise.h"

namespace hekla::kernels {
namespace {

constexpr const char* kFunctions = "kernels/elementwise/functions/ranges.glsl";

// The CPU works out positions in float64 whatever the dtype.
Map spaced(const char* function, const View& output, double start, double end) {
  const int64_t last = output.numel() - 1;
  if (last == 0) end = start;
  Map map({kFunctions, function}, DType::Float64, output);
  map.counter({1}).input(start).input(end);
  map.input((end - start) / static_cast<double>(std::max<int64_t>(last, 1))).input(last);
  return map;
}

// Keeps the elements whose diagonal, counted in `direction`, is at most `diagonal`.
void triangle(const View& output, const View& input, int64_t diagonal, int direction) {
  if (output.empty()) return;
  const int rank = output.rank();
  const int64_t side = std::max(output.sizes[rank - 2], output.sizes[rank - 1]);
  Dims steps(rank - 2, 0);
  steps.push_back(-direction);
  steps.push_back(direction);
  const bool is_long = side > std::numeric_limits<int32_t>::max();
  Map({kFunctions, "triangle"}, is_long ? DType::Int64 : output.as_bits().dtype, output.as_bits())
      .input(input.as_bits())
      .counter(steps)
      .input(std::clamp(diagonal, -side, side) * direction)
      .run();
}

}  // namespace

void arange(const View& output, Scalar start, Scalar step) {
  if (output.empty()) return;
  const DType common = is_floating(output.dtype) ? DType::Float64 : DType::Int64;
  Map({kFunctions, "arange"}, common, output).counter({1}).input(start).input(step).run();
}

void linspace(const View& output, double start, double end) {
  if (output.empty()) return;
  if (!is_floating(output.dtype)) {
    start = std::trunc(start);
    end = std::trunc(end);
  }
  spaced("linspace", output, start, end).run();
}

void logspace(const View& output, double start, double end, double base) {
  if (output.empty()) return;
  if (!is_floating(output.dtype) && output.numel() > 1) {
    start = std::trunc(start);
    end = std::trunc(end);
  }
  spaced("logspace", output, start, end).input(base).run();
}

void eye(const View& output) {
  Map({kFunctions, "eye"}, DType::Int64, output).counter({-1, 1}).run();
}

void lower_triangle(const View& output, const View& input, int64_t diagonal) {
  triangle(output, input, diagonal, 1);
}

void upper_triangle(const View& output, const View& input, int64_t diagonal) {
  triangle(output, input, diagonal, -1);
}

}  // namespace hekla::kernels
