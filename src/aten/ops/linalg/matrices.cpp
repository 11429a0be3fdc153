#include "aten/ops/linalg/matrices.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/TensorUtils.h>
#include <ATen/native/Resize.h>
#include <c10/util/accumulate.h>

#include <optional>

#include "aten/core/complex.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "gpu/support/error.h"

namespace hekla::aten {
namespace {

// Kernels count rows and columns in 32 bits, and a tile may overhang them.
constexpr int64_t kLongestSide = int64_t{1} << 30;

std::optional<int64_t> folded_stride(const at::Tensor& tensor, int64_t dims) {
  if (dims == 0 || tensor.numel() == 0) return 0;
  const at::IntArrayRef sizes = tensor.sizes().slice(0, dims);
  const auto strides = at::detail::computeStride(sizes, tensor.strides().slice(0, dims),
                                                 at::DimVector{c10::multiply_integers(sizes)});
  return strides ? std::optional(strides->front()) : std::nullopt;
}

linalg::Matrix batch_with(const at::Tensor& tensor, int64_t kept) {
  const int64_t dims = tensor.dim() - kept;
  const std::optional<int64_t> batch_stride = folded_stride(tensor, dims);
  TORCH_CHECK(batch_stride, gpu::current_operator(), ": cannot write to a batch with strides ",
              tensor.strides(), ". Pass a contiguous tensor.");
  const kernels::View memory = part_of(tensor, 0);
  const linalg::Matrix matrix{.address = memory.address,
                              .dtype = memory.dtype,
                              .is_complex = tensor.is_complex(),
                              .count = c10::multiply_integers(tensor.sizes().slice(0, dims)),
                              .rows = kept > 0 ? tensor.size(dims) : 1,
                              .columns = kept > 1 ? tensor.size(dims + 1) : 1,
                              .batch_stride = *batch_stride,
                              .row_stride = kept > 0 ? tensor.stride(dims) : 1,
                              .column_stride = kept > 1 ? tensor.stride(dims + 1) : 1};
  TORCH_CHECK_VALUE(std::max(matrix.rows, matrix.columns) <= kLongestSide, gpu::current_operator(),
                    ": a matrix of ", matrix.rows, " x ", matrix.columns, " has a side above ",
                    kLongestSide, ". Split it.");
  return matrix;
}

}  // namespace

void check_factorable(const at::Tensor& tensor) {
  const at::ScalarType type = c10::toRealValueType(tensor.scalar_type());
  TORCH_CHECK_NOT_IMPLEMENTED(type == at::kFloat || type == at::kDouble, '"',
                              gpu::current_operator(), "\" not implemented for '",
                              tensor.scalar_type(), "'. Cast the tensor to float32.");
}

void check_square(const char* function, const at::Tensor& tensor) {
  TORCH_CHECK(tensor.dim() >= 2, function, ": The input tensor A must have at least 2 dimensions.");
  TORCH_CHECK(tensor.size(-1) == tensor.size(-2), function,
              ": A must be batches of square matrices, but they are ", tensor.size(-2), " by ",
              tensor.size(-1), " matrices");
}

linalg::Matrix matrices_of(const at::Tensor& tensor) {
  check_factorable(tensor);
  return batch_with(tensor, 2);
}

linalg::Matrix vectors_of(const at::Tensor& tensor) { return batch_with(tensor, 1); }

linalg::Matrix numbers_of(const at::Tensor& tensor) { return batch_with(tensor, 0); }

at::IntArrayRef batch_of(const at::Tensor& matrices) {
  return matrices.sizes().slice(0, matrices.dim() - 2);
}

at::Tensor as_batch(const at::Tensor& tensor, at::IntArrayRef batch, int64_t kept) {
  at::DimVector sizes(batch);
  sizes.append(tensor.sizes().end() - kept, tensor.sizes().end());
  const at::Tensor memory = tensor.expand(sizes);
  memory._set_conj(false);
  memory._set_neg(false);
  return folded_stride(memory, std::ssize(batch)) ? memory : memory.contiguous();
}

at::Tensor new_matrices(const at::Tensor& like, at::IntArrayRef batch, int64_t rows,
                        int64_t columns, at::ScalarType dtype) {
  at::DimVector sizes(batch);
  sizes.append({columns, rows});
  return new_tensor(like, sizes, dtype).transpose_(-2, -1);
}

at::Tensor exact_product(const at::Tensor& left, const at::Tensor& right) {
  const at::DimVector batch = at::infer_size_dimvector(batch_of(left), batch_of(right));
  at::DimVector sizes = batch;
  sizes.append({left.size(-2), right.size(-1)});
  const at::Tensor result = new_tensor(left, sizes);
  const std::array factors{as_batch(left.resolve_neg(), batch),
                           as_batch(right.resolve_neg(), batch)};
  std::array matrices{matrices_of(factors[0]), matrices_of(factors[1])};
  matrices[0].is_conjugate = left.is_conj();
  matrices[1].is_conjugate = right.is_conj();
  linalg::multiply(matrices_of(result), matrices[0], matrices[1]);
  return result;
}

void check_result(const char* function, const char* name, const at::Tensor& out,
                  const at::Tensor& like, at::ScalarType dtype) {
  TORCH_CHECK(out.device() == like.device(), function, ": Expected ", name,
              " and input tensors to be on the same device, but got ", name, " on ", out.device(),
              " and input on ", like.device());
  TORCH_CHECK(c10::canCast(dtype, out.scalar_type()), function, ": Expected ", name,
              " to be safely castable from ", dtype, " dtype, but got ", name, " with dtype ",
              out.scalar_type());
}

void deliver(const at::Tensor& out, const at::Tensor& result) {
  if (at::native::resize_output(out, result.sizes())) {
    const size_t extent = at::detail::computeStorageNbytes(result.sizes(), result.strides(), 1);
    out.resize_({static_cast<int64_t>(extent)}).as_strided_(result.sizes(), result.strides());
  }
  out.copy_(result);
}

}  // namespace hekla::aten
