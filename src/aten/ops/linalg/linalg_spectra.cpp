#include "generated/linalg_spectra.h"

#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/ops/_linalg_check_errors.h>

#include "aten/core/results.h"
#include "aten/ops/linalg/matrices.h"
#include "kernels/linalg/eigen/eigen.h"
#include "kernels/linalg/jacobi/spectral.h"

namespace hekla::aten {
namespace {

void eigh_kernel(const at::Tensor& values, const at::Tensor& matrix, const at::Tensor& info,
                 bool upper, bool wants_vectors) {
  const linalg::Matrix vectors = matrices_of(matrix);
  linalg::decompose_hermitian(upper ? vectors.adjoint() : vectors, vectors_of(values),
                              wants_vectors ? std::optional(vectors) : std::nullopt,
                              numbers_of(info));
}

void svd_kernel(const at::Tensor& matrix, bool /*full_matrices*/, bool wants_vectors,
                const std::optional<std::string_view>& /*driver*/, const at::Tensor& left,
                const at::Tensor& values, const at::Tensor& right_adjoint, const at::Tensor& info) {
  const at::Tensor input = as_batch(matrix.resolve_conj().resolve_neg(), batch_of(matrix));
  std::optional<linalg::SingularVectors> vectors;
  if (wants_vectors) vectors = {matrices_of(left), matrices_of(right_adjoint).adjoint()};
  linalg::decompose_singular(matrices_of(input), vectors_of(values), vectors, numbers_of(info));
}

// The vectors are undefined unless they are wanted.
std::tuple<at::Tensor, at::Tensor> decompose(const char* function, const at::Tensor& input,
                                             bool wants_vectors) {
  check_square(function, input);
  check_factorable(input);
  const at::IntArrayRef batch = batch_of(input);
  const int64_t size = input.size(-1);
  const at::ScalarType type = c10::toComplexType(input.scalar_type());
  const at::Tensor values = new_tensor(input, input.sizes().slice(0, input.dim() - 1), type);
  const at::Tensor vectors =
      wants_vectors ? new_matrices(input, batch, size, size, type) : at::Tensor();
  if (input.numel() == 0) return {values, vectors};

  const at::Tensor matrices = as_batch(input, batch);
  const at::Tensor info = new_tensor(input, batch, at::kInt);
  linalg::decompose_general(matrices_of(matrices), vectors_of(values),
                            wants_vectors ? std::optional(matrices_of(vectors)) : std::nullopt,
                            numbers_of(info));
  const at::Tensor outcome = info.cpu();
  TORCH_CHECK(outcome.min().item<int>() >= 0, "torch.", function,
              ": input tensor should not contain infs or NaNs.");
  at::_linalg_check_errors(outcome, std::string("torch.") + function, input.dim() == 2);
  return {values, vectors};
}

}  // namespace

namespace ops {

std::tuple<at::Tensor, at::Tensor> linalg_eig(const at::Tensor& self) {
  return decompose("linalg.eig", self, true);
}

at::Tensor _linalg_eigvals(const at::Tensor& self) {
  return std::get<0>(decompose("linalg.eigvals", self, false));
}

std::tuple<at::Tensor&, at::Tensor&> linalg_eig_out(const at::Tensor& self, at::Tensor& eigenvalues,
                                                    at::Tensor& eigenvectors) {
  const auto [values, vectors] = ops::linalg_eig(self);
  check_result("torch.linalg.eig", "eigenvalues", eigenvalues, self, values.scalar_type());
  check_result("torch.linalg.eig", "eigenvectors", eigenvectors, self, vectors.scalar_type());
  deliver(eigenvalues, values);
  deliver(eigenvectors, vectors);
  return {eigenvalues, eigenvectors};
}

at::Tensor& linalg_eigvals_out(const at::Tensor& self, at::Tensor& out) {
  const at::Tensor values = ops::_linalg_eigvals(self);
  check_result("torch.linalg.eigvals", "eigenvalues", out, self, values.scalar_type());
  deliver(out, values);
  return out;
}

}  // namespace ops
}  // namespace hekla::aten

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(linalg_eigh_stub, &hekla::aten::eigh_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(svd_stub, &hekla::aten::svd_kernel)

}  // namespace at::native
