#include "generated/matmul.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/gelu.h>

#include "aten/core/complex.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/core/write_out.h"
#include "aten/ops/matmul/factors.h"
#include "gpu/support/error.h"
#include "kernels/gemm/matmul.h"

namespace hekla::aten::ops {
namespace {

void check_operands(const at::Tensor& out, std::initializer_list<const at::Tensor*> inputs) {
  const at::ScalarType type = (*inputs.begin())->scalar_type();
  for (const at::Tensor* input : inputs) {
    TORCH_CHECK(input->scalar_type() == type, gpu::current_operator(),
                ": expected all operands to have the same dtype, but got ", type, " and ",
                input->scalar_type());
  }
  TORCH_CHECK(out.scalar_type() == type, "Expected out tensor to have dtype ", type, ", but got ",
              out.scalar_type(), " instead");
  TORCH_CHECK_NOT_IMPLEMENTED(type != at::kBool, '"', gpu::current_operator(),
                              "\" not implemented for 'Bool'");
  at::assert_no_internal_overlap(out);
}

// Four real products. A lazy conjugation only changes their signs.
at::Tensor complex_product(const at::Tensor& left, const at::Tensor& right, at::IntArrayRef sizes) {
  const at::Tensor product = left.new_empty(sizes);
  const auto sign_of = [](const at::Tensor& factor, int part) {
    return (part == 1 && factor.is_conj()) != factor.is_neg() ? -1 : 1;
  };
  for (int left_part = 0; left_part < 2; ++left_part) {
    for (int right_part = 0; right_part < 2; ++right_part) {
      const kernels::View sum = part_of(product, left_part ^ right_part);
      const int sign = sign_of(left, left_part) * sign_of(right, right_part);
      kernels::matmul(allowed_precision(), sum, part_of(left, left_part),
                      part_of(right, right_part), sum, left_part + right_part == 2 ? -sign : sign,
                      left_part);
    }
  }
  return product;
}

void multiply(const at::Tensor& out, const at::Tensor& left, const at::Tensor& right) {
  check_operands(out, {&left, &right});
  if (out.is_complex()) {
    out.copy_(complex_product(left, right, out.sizes()));
    return;
  }
  kernels::matmul(allowed_precision(), view_of(out), view_of(left), view_of(right));
}

void multiply_add(const at::Tensor& out, const at::Tensor& addend, const at::Tensor& left,
                  const at::Tensor& right, const at::Scalar& beta, const at::Scalar& alpha) {
  check_operands(out, {&left, &right, &addend});
  TORCH_CHECK(at::is_expandable_to(addend.sizes(), out.sizes()), gpu::current_operator(),
              ": The expanded size of the tensor ", out.sizes(), " must match the existing size ",
              addend.sizes());
  if (out.is_complex()) {
    const at::Tensor product = complex_product(left, right, out.sizes()).mul_(alpha);
    out.copy_(beta.toComplexDouble() == 0.0 ? product : product.add_(addend, beta));
    return;
  }
  kernels::matmul(allowed_precision(), view_of(out), view_of(left), view_of(right), view_of(addend),
                  scalar_of(alpha), scalar_of(beta));
}

// The forms that take `out_dtype`, which lets 16-bit factors keep their float32 sums.
at::Tensor product_as(at::ScalarType dtype, int64_t rank, const at::Tensor& left,
                      const at::Tensor& right, const at::Tensor& addend = {},
                      const at::Scalar& beta = 0, const at::Scalar& alpha = 1) {
  const char* name = gpu::current_operator();
  TORCH_CHECK(left.dim() == rank && right.dim() == rank && left.size(-1) == right.size(-2) &&
                  (rank == 2 || left.size(0) == right.size(0)),
              name, ": shapes cannot be multiplied (", left.sizes(), " and ", right.sizes(), ")");
  TORCH_CHECK(left.is_floating_point() && left.dtype() == right.dtype(), name,
              ": input dtypes must be the same, and floating");
  TORCH_CHECK(dtype == left.scalar_type() || (dtype == at::kFloat && left.itemsize() == 2),
              "out_dtype must be the same as input dtype or fp32 for fp16/bf16 inputs");
  at::DimVector sizes(left.sizes());
  sizes.back() = right.size(-1);
  const at::Tensor product = new_tensor(left, sizes, dtype);
  const at::Tensor start = addend.defined() ? addend.to(dtype).expand(sizes) : addend;
  kernels::matmul(allowed_precision(), view_of(product), view_of(left), view_of(right),
                  optional_view_of(start), scalar_of(alpha), scalar_of(beta));
  return product;
}

}  // namespace

void mm_out(const at::Tensor& self, const at::Tensor& mat2, const at::Tensor& out) {
  multiply(out, self, mat2);
}

void bmm_out(const at::Tensor& self, const at::Tensor& mat2, const at::Tensor& out) {
  multiply(out, self, mat2);
}

void addmm_out(const at::Tensor& self, const at::Tensor& mat1, const at::Tensor& mat2,
               const at::Scalar& beta, const at::Scalar& alpha, const at::Tensor& out) {
  multiply_add(out, self, mat1, mat2, beta, alpha);
}

void _addmm_activation_out(const at::Tensor& self, const at::Tensor& mat1, const at::Tensor& mat2,
                           const at::Scalar& beta, const at::Scalar& alpha, bool uses_gelu,
                           const at::Tensor& out) {
  multiply_add(out, self, mat1, mat2, beta, alpha);
  at::Tensor result = out;
  uses_gelu ? at::gelu_(result) : result.relu_();
}

void baddbmm_out(const at::Tensor& self, const at::Tensor& batch1, const at::Tensor& batch2,
                 const at::Scalar& beta, const at::Scalar& alpha, const at::Tensor& out) {
  multiply_add(out, self, batch1, batch2, beta, alpha);
}

void addmv_out(const at::Tensor& self, const at::Tensor& mat, const at::Tensor& vec,
               const at::Scalar& beta, const at::Scalar& alpha, const at::Tensor& out) {
  multiply_add(out.unsqueeze(0), self, vec.unsqueeze(0), mat.t(), beta, alpha);
}

at::Tensor& addbmm_out(const at::Tensor& self, const at::Tensor& batch1, const at::Tensor& batch2,
                       const at::Scalar& beta, const at::Scalar& alpha, at::Tensor& out) {
  TORCH_CHECK(batch1.dim() == 3, "batch1 must be a 3D tensor");
  TORCH_CHECK(batch2.dim() == 3, "batch2 must be a 3D tensor");
  TORCH_CHECK(batch1.size(0) == batch2.size(0),
              "batch1 and batch2 must have same number of batches, got ", batch1.size(0), " and ",
              batch2.size(0));
  TORCH_CHECK(batch1.size(2) == batch2.size(1), "Incompatible matrix sizes for bmm (",
              batch1.size(1), "x", batch1.size(2), " and ", batch2.size(1), "x", batch2.size(2),
              ")");
  const std::array sizes{batch1.size(1), batch2.size(2)};
  TORCH_CHECK(!out.is_same(self) || self.sizes() == at::IntArrayRef(sizes),
              "self tensor does not match matmul output shape");
  at::native::resize_output(out, sizes);
  multiply_add(out, self, batch1, batch2, beta, alpha);
  return out;
}

at::Tensor& addbmm_(at::Tensor& self, const at::Tensor& batch1, const at::Tensor& batch2,
                    const at::Scalar& beta, const at::Scalar& alpha) {
  return addbmm_out(self, batch1, batch2, beta, alpha, self);
}

at::Tensor addbmm(const at::Tensor& self, const at::Tensor& batch1, const at::Tensor& batch2,
                  const at::Scalar& beta, const at::Scalar& alpha) {
  at::Tensor out = self.new_empty({0});
  return addbmm_out(self, batch1, batch2, beta, alpha, out);
}

at::Tensor mm_dtype(const at::Tensor& left, const at::Tensor& right, at::ScalarType dtype) {
  return product_as(dtype, 2, left, right);
}

at::Tensor& mm_dtype_out(const at::Tensor& left, const at::Tensor& right, at::ScalarType dtype,
                         at::Tensor& out) {
  return write_out(out, product_as(dtype, 2, left, right));
}

at::Tensor addmm_dtype(const at::Tensor& self, const at::Tensor& left, const at::Tensor& right,
                       at::ScalarType dtype, const at::Scalar& beta, const at::Scalar& alpha) {
  return product_as(dtype, 2, left, right, self, beta, alpha);
}

at::Tensor& addmm_dtype_out(const at::Tensor& self, const at::Tensor& left, const at::Tensor& right,
                            at::ScalarType dtype, const at::Scalar& beta, const at::Scalar& alpha,
                            at::Tensor& out) {
  return write_out(out, product_as(dtype, 2, left, right, self, beta, alpha));
}

at::Tensor bmm_dtype(const at::Tensor& left, const at::Tensor& right, at::ScalarType dtype) {
  return product_as(dtype, 3, left, right);
}

at::Tensor& bmm_dtype_out(const at::Tensor& left, const at::Tensor& right, at::ScalarType dtype,
                          at::Tensor& out) {
  return write_out(out, product_as(dtype, 3, left, right));
}

at::Tensor baddbmm_dtype(const at::Tensor& self, const at::Tensor& left, const at::Tensor& right,
                         at::ScalarType dtype, const at::Scalar& beta, const at::Scalar& alpha) {
  return product_as(dtype, 3, left, right, self, beta, alpha);
}

at::Tensor& baddbmm_dtype_out(const at::Tensor& self, const at::Tensor& left,
                              const at::Tensor& right, at::ScalarType dtype, const at::Scalar& beta,
                              const at::Scalar& alpha, at::Tensor& out) {
  return write_out(out, product_as(dtype, 3, left, right, self, beta, alpha));
}

at::Tensor dot(const at::Tensor& self, const at::Tensor& tensor) {
  TORCH_CHECK(self.dim() == 1 && tensor.dim() == 1, "1D tensors expected, but got ", self.dim(),
              "D and ", tensor.dim(), "D tensors");
  TORCH_CHECK(self.dtype() == tensor.dtype(),
              "dot : expected both vectors to have same dtype, but found ", self.scalar_type(),
              " and ", tensor.scalar_type());
  TORCH_CHECK(self.numel() == tensor.numel(), "inconsistent tensor size, expected tensor [",
              self.numel(), "] and src [", tensor.numel(), "] to have the same number of elements");
  // Forward differentiation passes these, which have no memory.
  if (self._is_zerotensor() || tensor._is_zerotensor()) return self.new_zeros({});
  at::Tensor out = self.new_empty({});
  multiply(out.view({1, 1}), self.unsqueeze(0), tensor.unsqueeze(1));
  return out;
}

at::Tensor vdot(const at::Tensor& self, const at::Tensor& other) {
  return ops::dot(self.conj(), other);
}

}  // namespace hekla::aten::ops
