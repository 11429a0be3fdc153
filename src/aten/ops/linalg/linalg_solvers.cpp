#include "generated/linalg_solvers.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/_linalg_svd.h>
#include <ATen/ops/linalg_vector_norm.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <string>

#include "aten/ops/linalg/matrices.h"
#include "kernels/linalg/cholesky/cholesky.h"
#include "kernels/linalg/qr/qr.h"
#include "kernels/linalg/triangular/triangular.h"

namespace hekla::aten::ops {
namespace {

constexpr const char* kLeastSquares = "torch.linalg.lstsq";

// Undefined members are those that the driver does not give.
struct Fit {
  at::Tensor solution;
  at::Tensor residuals;
  at::Tensor rank;
  at::Tensor singular_values;
};

at::Tensor with_dense_columns(const at::Tensor& matrices, at::IntArrayRef batch) {
  return new_matrices(matrices, batch, matrices.size(-2), matrices.size(-1), matrices.scalar_type())
      .copy_(matrices);
}

// As in LAPACK, columns with room for the right-hand sides and for the solution.
at::Tensor new_columns(const at::Tensor& input, const at::Tensor& sides, at::IntArrayRef batch) {
  return new_matrices(input, batch, std::max(input.size(-2), input.size(-1)), sides.size(-1),
                      input.scalar_type());
}

at::Tensor squared_lengths(const at::Tensor& columns) {
  return at::linalg_vector_norm(columns, 2, -2).square_();
}

// Needs full rank. A wide matrix gets the shortest of its solutions.
Fit fit_by_qr(const at::Tensor& input, const at::Tensor& sides, at::IntArrayRef batch) {
  const int64_t rows = input.size(-2);
  const int64_t columns = input.size(-1);
  const int64_t size = std::min(rows, columns);
  const bool is_wide = rows < columns;
  const at::Tensor factors = with_dense_columns(is_wide ? input.mH() : input, batch);
  const at::Tensor taus = new_matrices(input, batch, size, 1, input.scalar_type());
  const at::Tensor work = new_columns(input, sides, batch);
  if (is_wide) work.zero_();
  work.narrow(-2, 0, rows).copy_(sides);

  const linalg::Matrix reflectors = matrices_of(factors);
  const linalg::Matrix target = matrices_of(work);
  const auto triangle = linalg::Triangle::upper(reflectors.some_rows(0, size));
  linalg::factor_qr(reflectors, matrices_of(taus));
  if (is_wide) linalg::solve(triangle.adjoint(), target.some_rows(0, size));
  linalg::apply_q(reflectors, matrices_of(taus), target, !is_wide);
  if (!is_wide) linalg::solve(triangle, target.some_rows(0, size));
  TORCH_CHECK_LINALG(factors.diagonal(0, -2, -1).all().item<bool>(), kLeastSquares,
                     ": The least squares solution could not be computed because the input matrix "
                     "does not have full rank. Use another driver than 'gels'.");
  Fit fit{work.narrow(-2, 0, columns)};
  if (rows > columns) fit.residuals = squared_lengths(work.narrow(-2, columns, rows - columns));
  return fit;
}

// Singular values up to `rcond` times the largest count as zero.
Fit fit_by_svd(const at::Tensor& input, const at::Tensor& sides, at::IntArrayRef batch,
               double rcond, bool gives_all) {
  const auto [left, values, right] = at::_linalg_svd(input);
  const at::Tensor is_dropped = values.le(values.slice(-1, 0, 1).mul(rcond));
  const at::Tensor weights = exact_product(left.mH(), sides)
                                 .div_(values.unsqueeze(-1))
                                 .masked_fill_(is_dropped.unsqueeze(-1), 0);
  const at::Tensor solution = new_columns(input, sides, batch).narrow(-2, 0, input.size(-1));
  Fit fit{.solution = solution.copy_(exact_product(right.mH(), weights)),
          .rank = is_dropped.logical_not().sum(-1)};
  if (!gives_all) return fit;
  fit.singular_values = values;
  if (input.size(-2) > input.size(-1) && !is_dropped.any().item<bool>()) {
    fit.residuals = squared_lengths(exact_product(input, fit.solution).sub_(sides));
  }
  return fit;
}

std::string driver_named(std::optional<std::string_view> given) {
  std::string name(given.value_or("gelsy"));
  std::ranges::transform(name, name.begin(), [](unsigned char each) { return std::tolower(each); });
  TORCH_CHECK(name == "gels" || name == "gelsy" || name == "gelsd" || name == "gelss",
              kLeastSquares, ": parameter `driver` should be one of (gels, gelsy, gelsd, gelss)");
  return name;
}

double cutoff_for(const at::Tensor& input, std::optional<double> rcond) {
  const double epsilon = c10::toRealValueType(input.scalar_type()) == at::kDouble
                             ? std::numeric_limits<double>::epsilon()
                             : std::numeric_limits<float>::epsilon();
  if (rcond) return *rcond < 0 ? epsilon : *rcond;
  return epsilon * static_cast<double>(std::max(input.size(-2), input.size(-1)));
}

}  // namespace

at::Tensor _cholesky_solve_helper(const at::Tensor& self, const at::Tensor& A, bool upper) {
  const at::Tensor factor = as_batch(A, batch_of(self));
  const at::Tensor sides = with_dense_columns(self, batch_of(self));
  const linalg::Matrix matrix = matrices_of(factor);
  linalg::solve_cholesky(upper ? matrix.adjoint() : matrix, matrices_of(sides));
  return sides;
}

std::tuple<at::Tensor&, at::Tensor&, at::Tensor&, at::Tensor&> linalg_lstsq_out(
    const at::Tensor& self, const at::Tensor& b, std::optional<double> rcond,
    std::optional<std::string_view> driver, at::Tensor& solution, at::Tensor& residuals,
    at::Tensor& rank, at::Tensor& singular_values) {
  TORCH_CHECK(self.dim() >= 2, kLeastSquares, ": input must have at least 2 dimensions.");
  TORCH_CHECK(b.dim() >= 1, kLeastSquares, ": other must have at least 1 dimension.");
  TORCH_CHECK(self.dtype() == b.dtype(), kLeastSquares,
              ": Expected input and other to have the same dtype, but got input's dtype ",
              self.scalar_type(), " and other's dtype ", b.scalar_type());
  TORCH_CHECK(self.dim() == b.dim() || self.dim() == b.dim() + 1, kLeastSquares,
              ": input.dim() must be greater or equal to other.dim() and (input.dim() - "
              "other.dim()) <= 1");
  const bool is_vector = b.dim() == 1 || b.sizes() == self.sizes().slice(0, self.dim() - 1);
  const at::Tensor sides = is_vector ? b.unsqueeze(-1) : b;
  TORCH_CHECK(self.size(-2) == sides.size(-2), kLeastSquares,
              ": input.size(-2) should match other.size(", is_vector ? -1 : -2, ")");
  const at::ScalarType real = c10::toRealValueType(self.scalar_type());
  check_result(kLeastSquares, "solution", solution, self, self.scalar_type());
  check_result(kLeastSquares, "residuals", residuals, self, real);
  check_result(kLeastSquares, "rank", rank, self, at::kLong);
  check_result(kLeastSquares, "singular_values", singular_values, self, real);
  check_factorable(self);

  const std::string name = driver_named(driver);
  const at::DimVector batch = at::infer_size_dimvector(batch_of(self), batch_of(sides));
  const Fit fit = name == "gels"
                      ? fit_by_qr(self, sides, batch)
                      : fit_by_svd(self, sides, batch, cutoff_for(self, rcond), name != "gelsy");
  const auto or_empty = [&](const at::Tensor& result, const at::Tensor& out) {
    return result.defined() ? result : out.new_empty({0});
  };
  deliver(solution, is_vector ? fit.solution.squeeze(-1) : fit.solution);
  deliver(residuals, or_empty(fit.residuals, residuals));
  deliver(rank, or_empty(fit.rank, rank));
  deliver(singular_values, or_empty(fit.singular_values, singular_values));
  return {solution, residuals, rank, singular_values};
}

}  // namespace hekla::aten::ops
