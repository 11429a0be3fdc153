#include "generated/linalg_products.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/addr_native.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/where.h>

#include <array>
#include <cmath>
#include <limits>

#include "aten/core/operands.h"
#include "aten/ops/linalg/matrices.h"
#include "kernels/elementwise/elementwise.h"

namespace hekla::aten::ops {
namespace {

// Taylor's series is summed as a polynomial in the fourth power, which takes seven products for
// twenty terms. Those reach the last bit for norms up to 2^1 in float32, and 2^0 in float64.
constexpr int kTermsPerGroup = 4;
constexpr int kTermGroups = 5;

at::Tensor sum_series(const at::Tensor& matrix) {
  std::array<at::Tensor, kTermsPerGroup + 1> powers{at::Tensor(), matrix};
  for (int power = 2; power <= kTermsPerGroup; ++power) {
    powers[power] = exact_product(powers[power - 1], matrix);
  }
  const auto coefficient = [](int term) { return 1 / std::tgamma(term + 1); };
  at::Tensor sum;
  for (int first = (kTermGroups - 1) * kTermsPerGroup; first >= 0; first -= kTermsPerGroup) {
    sum = sum.defined() ? exact_product(sum, powers.back()) : matrix.new_zeros(matrix.sizes());
    for (int power = kTermsPerGroup - 1; power > 0; --power) {
      sum.add_(powers[power], coefficient(first + power));
    }
    sum.diagonal(0, -2, -1).add_(coefficient(first));
  }
  return sum;
}

// Halves each matrix until the series suits it, and squares the sum as often. The host reads how
// many squarings the largest needs.
at::Tensor scale_and_square(const at::Tensor& matrix) {
  const at::Tensor norms = at::linalg_vector_norm(matrix, 1, -2, true).amax(-1, true);
  const at::Tensor is_lost = norms.isfinite().logical_not_();
  const at::Tensor halvings = norms.log2()
                                  .ceil_()
                                  .sub_(norms.scalar_type() == at::kFloat ? 1 : 0)
                                  .clamp_min_(0)
                                  .masked_fill_(is_lost, 0);
  // Four times the factor, which might itself be subnormal.
  const at::Tensor factors = halvings.neg().add_(2).exp2_().masked_fill_(
      is_lost, std::numeric_limits<double>::quiet_NaN());
  at::Tensor result = sum_series(matrix.mul(factors).div_(4));
  const auto most = halvings.max().item<int64_t>();
  for (int64_t done = 0; done < most; ++done) {
    result = at::where(halvings.gt(done), exact_product(result, result), result);
  }
  return result;
}

}  // namespace

at::Tensor linalg_matrix_exp(const at::Tensor& self) {
  constexpr const char* kName = "linalg.matrix_exp";
  check_square(kName, self);
  TORCH_CHECK(self.is_floating_point() || self.is_complex(), kName,
              ": Expected a floating point or complex tensor as input. Got ", self.scalar_type());
  if (self.numel() == 0) return self.clone();
  if (self.size(-1) == 1) return self.exp();
  const at::ScalarType type = self.scalar_type();
  return scale_and_square(self.to(c10::promoteTypes(type, at::kFloat))).to(type);
}

at::Tensor _compute_linear_combination(const at::Tensor& input, const at::Tensor& coefficients) {
  TORCH_CHECK(input.dim() > 0 && input.numel() > 0, "Empty tensor not supported");
  at::DimVector sizes(input.sizes());
  sizes[0] = coefficients.size(0);
  return coefficients.to(input.scalar_type()).mm(input.reshape({input.size(0), -1})).view(sizes);
}

// As on the CPU, it adds to `out`.
at::Tensor& _compute_linear_combination_out(const at::Tensor& input, const at::Tensor& coefficients,
                                            at::Tensor& out) {
  return out.add_(ops::_compute_linear_combination(input, coefficients));
}

void linalg_cross_out(const at::Tensor& self, const at::Tensor& other, int64_t dim,
                      const at::Tensor& out) {
  TORCH_CHECK(self.dtype() == other.dtype(), "linalg.cross: Found dtype ", other.scalar_type(),
              " but expected ", self.scalar_type());
  TORCH_CHECK_NOT_IMPLEMENTED(self.scalar_type() != at::kBool,
                              "\"cross\" not implemented for 'Bool'");
  if (out.is_complex()) {
    for (int axis = 0; axis < 3; ++axis) {
      const int next = (axis + 1) % 3;
      const int last = (axis + 2) % 3;
      at::Tensor component = out.select(dim, axis);
      at::mul_out(component, self.select(dim, next), other.select(dim, last))
          .addcmul_(self.select(dim, last), other.select(dim, next), -1);
    }
    return;
  }
  const auto component = [&](const at::Tensor& vectors, int axis) {
    return view_of(vectors).select(static_cast<int>(at::maybe_wrap_dim(dim, out.dim())), axis);
  };
  kernels::Map map({"kernels/elementwise/functions/cross.glsl", "cross"},
                   dtype_of(out.scalar_type()), component(out, 0));
  map.output(component(out, 1)).output(component(out, 2));
  for (const at::Tensor* factor : {&self, &other}) {
    for (int axis = 0; axis < 3; ++axis) map.input(component(*factor, axis));
  }
  map.run();
}

// PyTorch's form for any device checks no scalar, and would round a fractional result.
at::Tensor addr(const at::Tensor& self, const at::Tensor& vec1, const at::Tensor& vec2,
                const at::Scalar& beta, const at::Scalar& alpha) {
  const at::ScalarType type = c10::promoteTypes(
      c10::promoteTypes(self.scalar_type(), vec1.scalar_type()), vec2.scalar_type());
  for (const auto& [factor, name] : {std::pair(beta, "beta"), std::pair(alpha, "alpha")}) {
    TORCH_CHECK(!factor.isBoolean() || type == at::kBool, "Boolean ", name,
                " only supported for Boolean results.");
    TORCH_CHECK(factor.isIntegral(true) || !c10::isIntegralType(type, true),
                "For integral input tensors, argument ", name,
                " must not be a floating point number.");
  }
  TORCH_CHECK(vec1.dim() == 1 && vec2.dim() == 1, "addr: expected two vectors, but got ",
              vec1.sizes(), " and ", vec2.sizes());
  return at::native::math_addr(self.expand({vec1.size(0), vec2.size(0)}), vec1.to(type), vec2, beta,
                               alpha);
}

}  // namespace hekla::aten::ops
