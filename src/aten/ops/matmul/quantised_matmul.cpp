#include "generated/quantised_matmul.h"

#include <ATen/BlasBackend.h>

#include <algorithm>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/core/versions.h"
#include "aten/core/write_out.h"
#include "gpu/support/error.h"
#include "kernels/gemm/matmul.h"
#include "kernels/quantised/products.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using OptionalTensor = std::optional<Tensor>;
using OptionalType = std::optional<at::ScalarType>;

// Packed weights have CUDA's order and its sizes, (N / 8, K / (16 × tiles), 32, tiles / 2).
constexpr int64_t kRowsPerTile = 8;
constexpr int64_t kColumnsPerTile = 16;
constexpr int64_t kWordsPerTile = 32;

void check_dtype(const char* name, const Tensor& tensor,
                 std::initializer_list<at::ScalarType> allowed) {
  TORCH_CHECK(std::ranges::count(allowed, tensor.scalar_type()) > 0, gpu::current_operator(),
              ": expected ", name, " to be one of ", c10::ArrayRef(allowed), ", but got ",
              tensor.scalar_type());
}

void check_factors(const Tensor& left, const Tensor& right) {
  check_same_device(left, right);
  TORCH_CHECK(left.dim() == 2 && right.dim() == 2 && left.size(1) == right.size(0),
              gpu::current_operator(), ": matrices of the sizes ", left.sizes(), " and ",
              right.sizes(), " cannot be multiplied");
}

void check_rows(const Tensor& rows) {
  check_dtype("the input", rows, {at::kFloat, at::kHalf, at::kBFloat16});
}

// The product of factors of one dtype, summed and stored in a wider one.
Tensor wide_product(const Tensor& left, const Tensor& right, at::ScalarType dtype) {
  const Tensor product = new_tensor(left, {left.size(0), right.size(1)}, dtype);
  kernels::matmul(kernels::Precision::Full, view_of(product), view_of(left), view_of(right));
  return product;
}

// One scale, or one for each line of the product along `dim`.
Tensor checked_scale(const Tensor& scale, const Tensor& product, int64_t dim) {
  check_dtype("a scale", scale, {at::kFloat});
  TORCH_CHECK_NOT_IMPLEMENTED(
      scale.numel() == 1 ||
          (scale.dim() == 2 && scale.size(dim) == product.size(dim) && scale.size(1 - dim) == 1),
      gpu::current_operator(),
      ": hekla takes one scale for a matrix, or scales of the sizes (M, 1) ",
      "and (1, N), but got ", scale.sizes());
  return scale.numel() == 1 ? scale.squeeze() : scale;
}

const Tensor& only_scale(at::TensorList scales, at::IntArrayRef recipes) {
  using at::blas::ScalingType;
  const auto is = [&](ScalingType type) { return recipes[0] == static_cast<int64_t>(type); };
  TORCH_CHECK_NOT_IMPLEMENTED(scales.size() == 1 && recipes.size() == 1 &&
                                  (is(ScalingType::TensorWise) || is(ScalingType::RowWise)),
                              "scaled_mm: hekla has only TensorWise and RowWise scaling");
  return scales[0];
}

}  // namespace

Tensor _int_mm(const Tensor& self, const Tensor& other) {
  check_factors(self, other);
  check_dtype("self", self, {at::kChar, at::kByte});
  check_dtype("mat2", other, {at::kChar});
  const at::ScalarType common = c10::promoteTypes(self.scalar_type(), other.scalar_type());
  return wide_product(self.to(common), other.to(common), at::kInt);
}

Tensor& _int_mm_out(const Tensor& self, const Tensor& other, Tensor& out) {
  return write_out(out, ops::_int_mm(self, other));
}

Tensor _weight_int8pack_mm(const Tensor& rows, const Tensor& weights, const Tensor& scales) {
  check_rows(rows);
  check_dtype("the weights", weights, {at::kChar});
  check_factors(rows, weights.t());
  check_dtype("the scales", scales, {rows.scalar_type(), at::kFloat});
  check_sizes("the scales", scales, {weights.size(0)});
  const Tensor result = new_tensor(rows, {rows.size(0), weights.size(0)});
  kernels::multiply_by_int8(view_of(result), view_of(rows), view_of(weights), view_of(scales));
  return result;
}

Tensor _convert_weight_to_int4pack(const Tensor& bytes, int64_t tiles) {
  check_dtype("the weights", bytes, {at::kByte});
  TORCH_CHECK(tiles == 2 || tiles == 4 || tiles == 8, "innerKTiles must be 2, 4 or 8, not ", tiles);
  const int64_t tile_bytes = tiles * kColumnsPerTile / 2;
  TORCH_CHECK(
      bytes.dim() == 2 && bytes.size(0) % kRowsPerTile == 0 && bytes.size(1) % tile_bytes == 0,
      "_convert_weight_to_int4pack: expected a matrix whose sizes are multiples of ", kRowsPerTile,
      " and ", tile_bytes, ", but got ", bytes.sizes());
  const Tensor dense = bytes.contiguous();
  const Tensor packed = new_tensor(
      bytes, {bytes.size(0) / kRowsPerTile, bytes.size(1) / tile_bytes, kWordsPerTile, tiles / 2},
      at::kInt);
  kernels::pack_int4(view_of(packed), view_of(dense));
  return packed;
}

Tensor _weight_int4pack_mm(const Tensor& rows, const Tensor& packed, int64_t group,
                           const Tensor& grids) {
  check_rows(rows);
  check_dtype("the weights", packed, {at::kInt});
  check_dtype("qScaleAndZeros", grids, {rows.scalar_type()});
  TORCH_CHECK(rows.dim() == 2 && packed.dim() == 4 && packed.is_contiguous() &&
                  packed.size(2) == kWordsPerTile && packed.size(3) >= 1 && packed.size(3) <= 4 &&
                  packed.size(1) * kWordsPerTile * packed.size(3) == rows.size(1),
              "_weight_int4pack_mm: the weights ", packed.sizes(), " are not what ",
              "_convert_weight_to_int4pack gives for an input of the size ", rows.sizes());
  TORCH_CHECK(group > 0 && group % 2 == 0 && rows.size(1) % group == 0,
              "_weight_int4pack_mm: qGroupSize must be even and divide ", rows.size(1), ", but is ",
              group);
  const int64_t outputs = packed.size(0) * kRowsPerTile;
  const int64_t groups = rows.size(1) / group;
  check_sizes("qScaleAndZeros", grids, {groups, outputs, 2});
  const Tensor result = new_tensor(rows, {rows.size(0), outputs});
  kernels::multiply_by_int4(view_of(result), view_of(rows), view_of(packed), view_of(grids));
  return result;
}

Tensor _scaled_mm(const Tensor& left, const Tensor& right, const Tensor& left_scale,
                  const Tensor& right_scale, const OptionalTensor& bias,
                  const OptionalTensor& result_scale, OptionalType dtype, bool /*is_fast*/) {
  check_factors(left, right);
  for (const Tensor* factor : {&left, &right}) {
    check_dtype("a matrix", *factor,
                {at::kFloat8_e4m3fn, at::kFloat8_e4m3fnuz, at::kFloat8_e5m2, at::kFloat8_e5m2fnuz});
  }
  // float16 holds every value of these formats.
  const Tensor product = wide_product(left.to(at::kHalf), right.to(at::kHalf), at::kFloat);
  product.mul_(checked_scale(left_scale, product, 0)).mul_(checked_scale(right_scale, product, 1));
  if (bias && bias->defined()) product.add_(bias->reshape({right.size(1)}));
  const at::ScalarType type = dtype.value_or(left.scalar_type());
  if (result_scale && result_scale->defined() && c10::isFloat8Type(type)) {
    product.div_(result_scale->reshape({1}));
  }
  return product.to(type);
}

Tensor& _scaled_mm_out(const Tensor& left, const Tensor& right, const Tensor& left_scale,
                       const Tensor& right_scale, const OptionalTensor& bias,
                       const OptionalTensor& result_scale, OptionalType dtype, bool is_fast,
                       Tensor& out) {
  return write_out(out, ops::_scaled_mm(left, right, left_scale, right_scale, bias, result_scale,
                                        dtype.value_or(out.scalar_type()), is_fast));
}

Tensor _scaled_mm_v2(const Tensor& left, const Tensor& right, at::TensorList left_scales,
                     at::IntArrayRef left_recipes, at::IntArrayRef /*left_swizzles*/,
                     at::TensorList right_scales, at::IntArrayRef right_recipes,
                     at::IntArrayRef /*right_swizzles*/, const OptionalTensor& bias,
                     OptionalType dtype, at::IntArrayRef contracted, bool is_fast) {
  TORCH_CHECK_NOT_IMPLEMENTED(contracted.empty() || contracted.equals({1, 0}),
                              "scaled_mm: hekla contracts only the dimensions (1, 0)");
  return ops::_scaled_mm(left, right, only_scale(left_scales, left_recipes),
                         only_scale(right_scales, right_recipes), bias, {}, dtype, is_fast);
}

#if HEKLA_TORCH_AT_LEAST(2, 14)
void _scaled_mm_v2_out(const Tensor& left, const Tensor& right,
                       const at::ITensorListRef& left_scales, at::IntArrayRef left_recipes,
                       at::IntArrayRef left_swizzles, const at::ITensorListRef& right_scales,
                       at::IntArrayRef right_recipes, at::IntArrayRef right_swizzles,
                       at::OptionalTensorRef bias, OptionalType /*dtype*/,
                       at::IntArrayRef contracted, bool is_fast, const Tensor& out) {
  const std::vector<Tensor> of_left(left_scales.begin(), left_scales.end());
  const std::vector<Tensor> of_right(right_scales.begin(), right_scales.end());
  out.copy_(ops::_scaled_mm_v2(left, right, of_left, left_recipes, left_swizzles, of_right,
                               right_recipes, right_swizzles, bias ? *bias : Tensor(),
                               out.scalar_type(), contracted, is_fast));
}
#else
Tensor& _scaled_mm_v2_out(const Tensor& left, const Tensor& right, at::TensorList left_scales,
                          at::IntArrayRef left_recipes, at::IntArrayRef left_swizzles,
                          at::TensorList right_scales, at::IntArrayRef right_recipes,
                          at::IntArrayRef right_swizzles, const OptionalTensor& bias,
                          OptionalType dtype, at::IntArrayRef contracted, bool is_fast,
                          Tensor& out) {
  return write_out(out, ops::_scaled_mm_v2(left, right, left_scales, left_recipes, left_swizzles,
                                           right_scales, right_recipes, right_swizzles, bias,
                                           dtype.value_or(out.scalar_type()), contracted, is_fast));
}
#endif

}  // namespace hekla::aten::ops
