#include "kernels/distance/distance.h"

#include <cmath>
#include <string_view>

#include "kernels/reduce/reduce.h"

namespace hekla::kernels {
namespace {

const char* name_of(double order) {
  if (std::isinf(order)) return "ORDER_INFINITY";
  if (order == 0) return "ORDER_0";
  if (order == 1) return "ORDER_1";
  return order == 2 ? "ORDER_2" : "ANY_ORDER";
}

// Reduces one axis of the shape (…, P, R, M), counted from its end.
Reduce over_pairs(const char* file, const View& distances, const View& left, const View& right,
                  double order, int axis_from_end) {
  Dims sizes = distances.sizes;
  sizes.push_back(left.sizes.back());
  constexpr int kOperationsOfPower = 200;
  ReduceFunction function{file, name_of(order)};
  if (std::string_view(function.name) == "ANY_ORDER") function.operations = kOperationsOfPower;
  Reduce reduce(function, value_type(left.dtype), left.unsqueeze(left.rank() - 1).expand(sizes),
                Axes::only(distances.rank() - axis_from_end));
  reduce.input(right.unsqueeze(right.rank() - 2));
  return reduce;
}

}  // namespace

void distances_between(const View& distances, const View& left, const View& right, double order) {
  over_pairs("kernels/distance/forward.glsl", distances, left, right, order, 0)
      .result(distances)
      .scalar(order)
      .scalar(1 / order)
      .run();
}

void distances_backward(const View& left_gradient, const View& gradient, const View& distances,
                        const View& left, const View& right, double order) {
  over_pairs("kernels/distance/backward.glsl", distances, left, right, order, 1)
      .input(distances.unsqueeze(distances.rank()))
      .input(gradient.unsqueeze(gradient.rank()))
      .result(left_gradient)
      .scalar(order - 1)
      .run();
}

}  // namespace hekla::kernels
