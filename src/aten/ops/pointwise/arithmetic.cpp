#include "generated/arithmetic.h"

#include <ATen/Dispatch.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/native/UnaryOps.h>
#include <ATen/ops/nan_to_num.h>
#include <ATen/ops/view_as_real.h>

#include <cmath>
#include <limits>

#include "aten/ops/pointwise/elementwise.h"

namespace hekla::aten::ops {
namespace {

constexpr Elementwise kAdd{.function = {"kernels/elementwise/functions/arithmetic.glsl", "add"},
                           .precise_scalars = true,
                           .takes_complex = true};

void round_decimals(at::TensorIteratorBase& iterator, int64_t decimals) {
  const char* name = decimals < 0 ? "round_tens" : "round_decimals";
  run_elementwise({{"kernels/elementwise/functions/division.glsl", name}, Types::Floating},
                  iterator, {std::pow(10.0, std::abs(static_cast<double>(decimals)))});
}

void nan_to_num(at::TensorIteratorBase& iterator, std::optional<double> for_nan,
                std::optional<double> for_positive, std::optional<double> for_negative) {
  if (isComplexType(iterator.dtype())) {
    at::Tensor parts = at::view_as_real(iterator.output());
    at::nan_to_num_out(parts, at::view_as_real(iterator.input()), for_nan, for_positive,
                       for_negative);
    return;
  }
  const double largest = AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, iterator.dtype(), "nan_to_num",
      [] { return static_cast<double>(std::numeric_limits<scalar_t>::max()); });
  run_elementwise(
      {{"kernels/elementwise/functions/bits.glsl", "nan_to_num"}}, iterator,
      {for_nan.value_or(0), for_positive.value_or(largest), for_negative.value_or(-largest)});
}

void make_complex(kernels::MapFunction function, const at::TensorIterator& iterator) {
  const kernels::View real = view_of(iterator, 0);
  kernels::Map(function, real.dtype, real)
      .output(view_of(iterator, 0, 1))
      .input(view_of(iterator, 1))
      .input(view_of(iterator, 2))
      .run();
}

void from_parts(at::TensorIterator& iterator) {
  make_complex({"kernels/elementwise/functions/identity.glsl", "pair"}, iterator);
}

void from_polar(at::TensorIterator& iterator) {
  make_complex({"kernels/elementwise/functions/trigonometric.glsl", "polar"}, iterator);
}

}  // namespace

void add_out(at::TensorIteratorBase& iterator, const at::Tensor& /*self*/,
             const at::Tensor& /*other*/, const at::Scalar& alpha, const at::Tensor& /*out*/) {
  run_elementwise(kAdd, iterator, {alpha});
}

void sub_out(at::TensorIteratorBase& iterator, const at::Tensor& /*self*/,
             const at::Tensor& /*other*/, const at::Scalar& alpha, const at::Tensor& /*out*/) {
  run_elementwise(kAdd, iterator, {-alpha});
}

}  // namespace hekla::aten::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(round_decimals_stub, &hekla::aten::ops::round_decimals)
REGISTER_PRIVATEUSE1_DISPATCH(nan_to_num_stub, &hekla::aten::ops::nan_to_num)
REGISTER_PRIVATEUSE1_DISPATCH(complex_stub, &hekla::aten::ops::from_parts)
REGISTER_PRIVATEUSE1_DISPATCH(polar_stub, &hekla::aten::ops::from_polar)

}  // namespace at::native
