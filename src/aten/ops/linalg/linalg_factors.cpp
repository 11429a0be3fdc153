#include <ATen/TensorIterator.h>
#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/native/TransposeType.h>

#include "aten/ops/linalg/matrices.h"
#include "kernels/linalg/cholesky/cholesky.h"
#include "kernels/linalg/ldl/ldl.h"
#include "kernels/linalg/lu/lu.h"
#include "kernels/linalg/qr/qr.h"
#include "kernels/linalg/triangular/triangular.h"

namespace hekla::aten {
namespace {

using at::native::TransposeType;

// The U of Uᴴ U is the adjoint of the L of L Lᴴ.
linalg::Matrix lower_factor(const at::Tensor& tensor, bool upper) {
  return upper ? matrices_of(tensor).adjoint() : matrices_of(tensor);
}

void cholesky_kernel(const at::Tensor& matrix, const at::Tensor& info, bool upper) {
  linalg::factor_cholesky(lower_factor(matrix, upper), numbers_of(info));
}

at::Tensor& cholesky_inverse_kernel(at::Tensor& factor, at::Tensor& info, bool upper) {
  if (factor.numel() == 0) return factor;
  const auto [is_singular, first_zero] = factor.diagonal(0, -2, -1).eq(0).max(-1);
  info.copy_(first_zero.add_(1).mul_(is_singular).view(info.sizes()));
  linalg::invert_cholesky(lower_factor(factor, upper));
  return factor;
}

// The flags describe the matrix as BLAS would see it, which takes dense rows for columns.
void triangular_solve_kernel(const at::Tensor& matrix, const at::Tensor& sides, bool left,
                             bool upper, TransposeType transpose, bool unitriangular) {
  TORCH_CHECK(matrix.dtype() == sides.dtype(),
              "linalg.solve_triangular: Expected out to have dtype ", matrix.scalar_type(),
              ", but got ", sides.scalar_type());
  const at::Tensor batch = as_batch(matrix.stride(-1) == 1 ? matrix.mT() : matrix, batch_of(sides));
  const auto kind = unitriangular ? linalg::Diagonal::Unit : linalg::Diagonal::Divides;
  linalg::Triangle triangle = upper ? linalg::Triangle::upper(matrices_of(batch), kind)
                                    : linalg::Triangle::lower(matrices_of(batch), kind);
  if (transpose == TransposeType::ConjTranspose) triangle = triangle.conjugate();
  // X A = B is Aᵀ Xᵀ = Bᵀ.
  if ((transpose != TransposeType::NoTranspose) == left) triangle = triangle.transposed();
  linalg::solve(triangle, left ? matrices_of(sides) : matrices_of(sides).transposed());
}

void lu_factor_kernel(const at::Tensor& matrix, const at::Tensor& pivots, const at::Tensor& info,
                      bool pivot) {
  linalg::factor_lu(matrices_of(matrix), vectors_of(pivots), numbers_of(info),
                    pivot ? linalg::Pivoting::Rows : linalg::Pivoting::None);
}

void lu_solve_kernel(const at::Tensor& factors, const at::Tensor& pivots, const at::Tensor& sides,
                     TransposeType transpose) {
  const at::Tensor all_factors = as_batch(factors, batch_of(sides));
  const at::Tensor all_pivots = as_batch(pivots, batch_of(sides), 1);
  const linalg::Matrix matrix = matrices_of(all_factors);
  linalg::solve_lu(transpose == TransposeType::ConjTranspose ? matrix.conjugate() : matrix,
                   vectors_of(all_pivots), matrices_of(sides),
                   transpose != TransposeType::NoTranspose);
}

// The iterator's operands are the numbers of the rows, which are to be swapped, and the pivots.
void unpack_pivots_kernel(at::TensorIterator& iterator, int64_t swaps, int64_t /*rows*/) {
  if (swaps == 0 || iterator.numel() == 0) return;
  const linalg::Matrix rows = vectors_of(iterator.tensor(0));
  const linalg::Matrix pivots = vectors_of(iterator.tensor(1));
  TORCH_CHECK(pivots.count == rows.count && pivots.rows >= swaps, "lu_unpack: ", rows.count,
              " matrices need ", swaps, " pivots each, but LU_pivots has the shape ",
              iterator.tensor(1).sizes());
  linalg::swap_rows(rows, pivots.some_rows(0, swaps), linalg::Direction::Forward);
}

void geqrf_kernel(const at::Tensor& matrix, const at::Tensor& taus) {
  linalg::factor_qr(matrices_of(matrix), vectors_of(taus));
}

at::Tensor& orgqr_kernel(at::Tensor& matrix, const at::Tensor& taus) {
  const at::Tensor all_taus = as_batch(taus, batch_of(matrix), 1);
  linalg::form_q(matrices_of(matrix), vectors_of(all_taus));
  return matrix;
}

void ormqr_kernel(const at::Tensor& reflectors, const at::Tensor& taus, const at::Tensor& target,
                  bool left, bool transpose) {
  const at::Tensor all_reflectors = as_batch(reflectors, batch_of(target));
  const at::Tensor all_taus = as_batch(taus, batch_of(target), 1);
  const linalg::Matrix vectors = matrices_of(all_reflectors);
  TORCH_CHECK(taus.size(-1) <= std::min(vectors.rows, vectors.columns),
              "torch.ormqr: tau.shape[-1] must be at most min(input.shape[-2:]), but is ",
              taus.size(-1));
  // C Q is the adjoint of Qᴴ Cᴴ.
  linalg::apply_q(vectors, vectors_of(all_taus),
                  left ? matrices_of(target) : matrices_of(target).adjoint(), transpose == left);
}

// PyTorch always asks for the lower triangle.
void ldl_factor_kernel(const at::Tensor& matrix, const at::Tensor& pivots, const at::Tensor& info,
                       bool /*upper*/, bool hermitian) {
  linalg::factor_ldl(matrices_of(matrix), vectors_of(pivots), numbers_of(info), hermitian);
}

void ldl_solve_kernel(const at::Tensor& factors, const at::Tensor& pivots, const at::Tensor& sides,
                      bool /*upper*/, bool hermitian) {
  const at::Tensor all_factors = as_batch(factors, batch_of(sides));
  const at::Tensor all_pivots = as_batch(pivots.to(at::kInt), batch_of(sides), 1);
  linalg::solve_ldl(matrices_of(all_factors), vectors_of(all_pivots), matrices_of(sides),
                    hermitian);
}

}  // namespace
}  // namespace hekla::aten

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(cholesky_stub, &hekla::aten::cholesky_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(cholesky_inverse_stub, &hekla::aten::cholesky_inverse_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(triangular_solve_stub, &hekla::aten::triangular_solve_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(lu_factor_stub, &hekla::aten::lu_factor_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(lu_solve_stub, &hekla::aten::lu_solve_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(unpack_pivots_stub, &hekla::aten::unpack_pivots_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(geqrf_stub, &hekla::aten::geqrf_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(orgqr_stub, &hekla::aten::orgqr_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(ormqr_stub, &hekla::aten::ormqr_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(ldl_factor_stub, &hekla::aten::ldl_factor_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(ldl_solve_stub, &hekla::aten::ldl_solve_kernel)

}  // namespace at::native
