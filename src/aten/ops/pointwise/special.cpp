#include <ATen/native/UnaryOps.h>

#include <cmath>

#include "aten/ops/pointwise/elementwise.h"

namespace hekla::aten::ops {
namespace {

void polygamma(at::TensorIteratorBase& iterator, int64_t order) {
  constexpr const char* kFunctions = "kernels/elementwise/functions/gamma.glsl";
  if (order == 0) {
    run_elementwise({{kFunctions, "digamma"}}, iterator);
    return;
  }
  const double power = static_cast<double>(order) + 1;
  const double factor = (order % 2 == 0 ? -1 : 1) * std::tgamma(power);
  run_elementwise({{kFunctions, "polygamma"}}, iterator, {power, factor});
}

void kaiser_window(at::TensorIteratorBase& iterator, int64_t length, double beta) {
  run_elementwise({{"kernels/elementwise/functions/bessel.glsl", "kaiser_window"}, Types::Floating},
                  iterator, {static_cast<double>(length - 1) / 2, beta});
}

}  // namespace
}  // namespace hekla::aten::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(polygamma_stub, &hekla::aten::ops::polygamma)
REGISTER_PRIVATEUSE1_DISPATCH(kaiser_window_stub, &hekla::aten::ops::kaiser_window)

}  // namespace at::native
