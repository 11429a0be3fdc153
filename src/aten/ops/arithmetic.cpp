#include "generated/arithmetic.h"

#include "aten/elementwise.h"

namespace hekla::aten::ops {
namespace {

constexpr Elementwise kAdd{.function = {"kernels/map/functions/arithmetic.glsl", "add"},
                           .precise_scalars = true};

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
