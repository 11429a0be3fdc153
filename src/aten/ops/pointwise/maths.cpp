#include "generated/maths.h"

#include <ATen/ScalarOps.h>
#include <ATen/native/Pow.h>
#include <ATen/ops/pow.h>

#include <array>
#include <utility>

#include "aten/ops/pointwise/elementwise.h"

namespace hekla::aten::ops {
namespace {

constexpr kernels::MapFunction kPow{"kernels/elementwise/functions/exponential.glsl", "pow"};

// Exponents that have a much cheaper form. Only the first two can reach an integer tensor.
constexpr std::array<std::pair<double, kernels::MapFunction>, 6> kSimplePowers{{
    {2, {"kernels/elementwise/functions/arithmetic.glsl", "square"}},
    {3, {"kernels/elementwise/functions/arithmetic.glsl", "cube"}},
    {0.5, {"kernels/elementwise/functions/exponential.glsl", "sqrt"}},
    {-0.5, {"kernels/elementwise/functions/exponential.glsl", "rsqrt"}},
    {-1, {"kernels/elementwise/functions/division.glsl", "reciprocal"}},
    {-2, {"kernels/elementwise/functions/division.glsl", "inverse_square"}},
}};

void raise_to_scalar(at::TensorIteratorBase& iterator, const at::Scalar& exponent) {
  for (const auto& [value, function] : kSimplePowers) {
    if (exponent.equal(value)) {
      run_elementwise({.function = function, .takes_complex = true}, iterator);
      return;
    }
  }
  run_elementwise({.function = kPow, .rounded_scalars = true, .takes_complex = true}, iterator,
                  {exponent});
}

}  // namespace

// PyTorch's own would first make the base a float64 tensor on the device.
void pow_Scalar_out(const at::Scalar& self, const at::Tensor& exponent, const at::Tensor& out) {
  at::Tensor result = out;
  at::pow_out(result, at::native::wrapped_scalar_tensor(self), exponent);
}

}  // namespace hekla::aten::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(pow_tensor_scalar_stub, &hekla::aten::ops::raise_to_scalar)

}  // namespace at::native
