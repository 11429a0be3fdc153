#include "generated/scaled_matmul.h"

#include <ATen/BlasBackend.h>
#include <torch/library.h>

#include "aten/core/checks.h"
#include "aten/core/conversions.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/core/versions.h"
#include "aten/core/write_out.h"
#include "aten/ops/matmul/factors.h"
#include "gpu/support/error.h"
#include "kernels/gemm/matmul.h"
#include "kernels/quantised/products.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using at::blas::ScalingType;
using kernels::divide_up;
using OptionalTensor = std::optional<Tensor>;
using OptionalType = std::optional<at::ScalarType>;

constexpr int kBlock = 128;
constexpr int kMicroBlock = 32;  // Of the MX formats.

// A factor with K last, and its scales.
struct Factor {
  Tensor values;
  Tensor scales;  // (batch, line), or (block of lines, block of K).
  int block_lines = 0;
  int block_k = 0;  // Zero without blocks.
};

void check_float8(const Tensor& left, const Tensor& right) {
  for (const Tensor* factor : {&left, &right}) {
    check_dtype("a matrix", *factor,
                {at::kFloat8_e4m3fn, at::kFloat8_e4m3fnuz, at::kFloat8_e5m2, at::kFloat8_e5m2fnuz});
  }
}

// `scales` has one for the whole, one for each line, or one for each line of each of `batch`
// matrices.
Factor by_lines(const Tensor& values, const Tensor& scales, int64_t batch = 1) {
  check_dtype("a scale", scales, {at::kFloat});
  const int64_t lines = values.size(-2);
  const int64_t count = scales.numel();
  TORCH_CHECK(count == 1 || count == lines || count == batch * lines, gpu::current_operator(),
              ": a factor with ", lines, " rows or columns cannot take scales of the size ",
              scales.sizes());
  return {values, scales.reshape({count == batch * lines ? batch : 1, count == 1 ? 1 : lines})
                      .expand({batch, lines})};
}

// `scales` is (block of lines, block of K), and may be padded along K.
Factor by_blocks(const Tensor& values, const Tensor& scales, int lines, int k) {
  check_dtype("a scale", scales, {at::kFloat, at::kFloat8_e8m0fnu});
  const std::array counts{divide_up(values.size(0), lines), divide_up(values.size(1), k)};
  TORCH_CHECK(
      scales.dim() == 2 && scales.size(0) == counts[0] &&
          (scales.size(1) == counts[1] || scales.size(1) == kernels::round_up(counts[1], 4)),
      gpu::current_operator(), ": blocks of ", lines, "x", k, " need ", counts[0], " by ",
      counts[1], " scales, but got ", scales.sizes());
  return {values, scales.narrow(1, 0, counts[1]), lines, k};
}

// CUDA's order for the scales of MX formats has tiles of 128 lines by 4 blocks, each as (32, 4, 4).
Factor by_micro_blocks(const Tensor& values, const Tensor& scales, bool is_swizzled) {
  const int64_t lines = values.size(0);
  const int64_t blocks = divide_up(values.size(1), kMicroBlock);
  const int64_t down = divide_up(lines, kBlock);
  const int64_t across = divide_up(blocks, 4);
  const int64_t count = is_swizzled ? down * kBlock * across * 4 : lines * blocks;
  check_dtype("a scale", scales, {at::kFloat8_e8m0fnu});
  TORCH_CHECK(scales.numel() == count, gpu::current_operator(), ": blocks of 1x32 need ", count,
              " scales, but got ", scales.sizes());
  if (!is_swizzled) return by_blocks(values, scales.reshape({lines, blocks}), 1, kMicroBlock);
  const Tensor tiles = scales.reshape({down, across, 32, 4, 4}).permute({0, 3, 2, 1, 4});
  return by_blocks(values, tiles.reshape({down * kBlock, across * 4}).narrow(0, 0, lines), 1,
                   kMicroBlock);
}

// _scaled_mm tells the kind of scaling from the sizes. `scales` is turned as `values` is.
Factor with_inferred_scaling(const Tensor& values, const Tensor& scales) {
  if (scales.numel() == 1 && scales.scalar_type() == at::kFloat) return by_lines(values, scales);
  if (scales.dim() == 2 && scales.size(0) == values.size(0) && scales.size(1) == 1)
    return by_lines(values, scales);
  return by_blocks(values, scales,
                   scales.dim() == 2 && scales.size(0) == values.size(0) ? 1 : kBlock, kBlock);
}

Factor with_recipe(const Tensor& values, at::TensorList scales, at::IntArrayRef recipes,
                   at::IntArrayRef swizzles) {
  TORCH_CHECK_NOT_IMPLEMENTED(scales.size() == 1 && recipes.size() == 1, gpu::current_operator(),
                              ": hekla takes one level of scales");
  switch (static_cast<ScalingType>(recipes[0])) {
    case ScalingType::TensorWise:
    case ScalingType::RowWise:
      return by_lines(values, scales[0]);
    case ScalingType::BlockWise1x128:
      return by_blocks(values, scales[0], 1, kBlock);
    case ScalingType::BlockWise128x128:
      return by_blocks(values, scales[0].t(), kBlock, kBlock);
    case ScalingType::BlockWise1x32:
      return by_micro_blocks(values, scales[0], !swizzles.empty() && swizzles[0] != 0);
    default:
      TORCH_CHECK_NOT_IMPLEMENTED(false, gpu::current_operator(), ": hekla has no blocks of 1x16");
  }
}

// float16 holds every value of these formats. Block scales are applied before the product, which
// then needs float32's range, and rounds no more than the result does.
at::ScalarType working_dtype(const Factor& left, const Factor& right, at::ScalarType result) {
  constexpr int64_t kMostRowsBoundByMemory = 16;
  if (left.block_k == 0 && right.block_k == 0) return at::kHalf;
  const auto is_exact = [](const Factor& factor) {
    return factor.block_k == 0 || factor.scales.itemsize() == 1;
  };
  const bool may_round = result == at::kBFloat16 && left.values.size(-2) > kMostRowsBoundByMemory;
  return may_round || (is_exact(left) && is_exact(right)) ? at::kBFloat16 : at::kFloat;
}

Tensor expanded(const Factor& factor, at::ScalarType dtype) {
  if (factor.block_k == 0) return factor.values.to(dtype);
  const Tensor scales = factor.scales.to(at::kFloat);
  const Tensor spread = scales.unsqueeze(1)
                            .unsqueeze(3)
                            .expand({-1, factor.block_lines, -1, factor.block_k})
                            .flatten(2)
                            .flatten(0, 1);
  return factor.values.to(at::kFloat)
      .mul_(spread.narrow(0, 0, factor.values.size(0)).narrow(1, 0, factor.values.size(1)))
      .to(dtype);
}

// The left factor is expanded. The right one, which holds the weights, is read where it lies.
Tensor scaled_product(const Factor& left, const Factor& right, at::IntArrayRef sizes,
                      at::ScalarType dtype, const OptionalTensor& bias = {},
                      const OptionalTensor& ends = {}) {
  const bool is_direct = dtype == at::kHalf || dtype == at::kBFloat16;
  const Tensor result = new_tensor(left.values, sizes, is_direct ? dtype : at::kFloat);
  const Tensor rows = expanded(left, working_dtype(left, right, dtype));
  const Tensor right_scales = right.scales.to(at::kFloat);
  const std::array<std::optional<kernels::View>, 2> by_line{
      left.block_k == 0 ? optional_view_of(left.scales) : std::nullopt,
      right.block_k == 0 ? optional_view_of(right_scales) : std::nullopt};
  const std::array scales{by_line[0] ? &*by_line[0] : nullptr, by_line[1] ? &*by_line[1] : nullptr};
  const Tensor dense_ends = ends ? ends->contiguous() : Tensor();
  if (ends && right.values.dim() == 2) {
    const Tensor columns = right.values.to(rows.scalar_type()).t();
    kernels::grouped_matmul(kernels::Precision::Full, view_of(result), view_of(rows),
                            view_of(columns), view_of(dense_ends), scales);
    return result;
  }
  std::optional<kernels::BlockScales> blocks;
  if (right.block_k != 0)
    blocks = {view_of(right_scales).unsqueeze(0), right.block_lines, right.block_k};
  const kernels::View bytes =
      bits_of(right.values.dim() == 2 ? right.values.unsqueeze(0) : right.values);
  const Tensor addend =
      bias && bias->defined() ? bias->reshape({sizes.back()}).to(at::kFloat) : Tensor();
  kernels::multiply_packed({.result = view_of(result),
                            .rows = view_of(rows),
                            .weights = kernels::float8_weights(
                                bytes, float8_format(right.values.scalar_type()).value(), blocks),
                            .bias = optional_view_of(addend),
                            .scales = scales,
                            .group_ends = optional_view_of(dense_ends)});
  return result;
}

// PyTorch's versions differ in how they pass this operator's lists.
void scaled_grouped_mm_v2(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const gpu::OperatorScope scope("_scaled_grouped_mm_v2");
  const std::vector<c10::IValue> given = torch::jit::pop(*stack, op.schema().arguments().size());
  const auto only_scale = [&](size_t first) {
    const std::vector<Tensor> scales = given[first].toTensorVector();
    TORCH_CHECK_NOT_IMPLEMENTED(
        scales.size() == 1 && given[first + 1].toIntVector() ==
                                  std::vector{static_cast<int64_t>(ScalingType::RowWise)},
        "scaled_grouped_mm: hekla has only RowWise scaling");
    return scales[0];
  };
  TORCH_CHECK_NOT_IMPLEMENTED(given[11].toIntVector().empty(),
                              "scaled_grouped_mm: hekla takes no contraction_dim");
  stack->emplace_back(ops::_scaled_grouped_mm(
      given[0].toTensor(), given[1].toTensor(), only_scale(2), only_scale(5),
      given[8].toOptional<Tensor>(), given[9].toOptional<Tensor>(), {},
      given[10].toOptional<at::ScalarType>(), false));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("_scaled_grouped_mm_v2",
               torch::CppFunction::makeFromBoxedFunction<&scaled_grouped_mm_v2>());
}

}  // namespace

Tensor _scaled_mm(const Tensor& left, const Tensor& right, const Tensor& left_scale,
                  const Tensor& right_scale, const OptionalTensor& bias,
                  const OptionalTensor& result_scale, OptionalType dtype, bool /*is_fast*/) {
  check_factors(left, right);
  check_float8(left, right);
  const auto factor = [](const Tensor& values, const Tensor& scales, bool is_right) {
    if (scales.scalar_type() == at::kFloat8_e8m0fnu)
      return by_micro_blocks(values, scales, /*is_swizzled=*/true);
    return with_inferred_scaling(values, is_right && scales.dim() == 2 ? scales.t() : scales);
  };
  const at::ScalarType type = dtype.value_or(left.scalar_type());
  const Tensor product =
      scaled_product(factor(left, left_scale, false), factor(right.t(), right_scale, true),
                     {left.size(0), right.size(1)}, type, bias);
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
                     at::IntArrayRef left_recipes, at::IntArrayRef left_swizzles,
                     at::TensorList right_scales, at::IntArrayRef right_recipes,
                     at::IntArrayRef right_swizzles, const OptionalTensor& bias, OptionalType dtype,
                     at::IntArrayRef contracted, bool /*is_fast*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(contracted.empty() || contracted.equals({1, 0}),
                              "scaled_mm: hekla contracts only the dimensions (1, 0)");
  check_factors(left, right);
  check_float8(left, right);
  const at::ScalarType type = dtype.value_or(left.scalar_type());
  return scaled_product(with_recipe(left, left_scales, left_recipes, left_swizzles),
                        with_recipe(right.t(), right_scales, right_recipes, right_swizzles),
                        {left.size(0), right.size(1)}, type, bias)
      .to(type);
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

Tensor _scaled_grouped_mm(const Tensor& left, const Tensor& right, const Tensor& left_scale,
                          const Tensor& right_scale, const OptionalTensor& ends,
                          const OptionalTensor& bias, const OptionalTensor& result_scale,
                          OptionalType dtype, bool /*is_fast*/) {
  check_float8(left, right);
  TORCH_CHECK(!bias && !result_scale, "_scaled_grouped_mm takes no bias and no scale_result");
  const at::DimVector sizes = grouped_sizes(left, right, ends);
  const int64_t groups = ends ? ends->numel() : left.size(0);
  const at::ScalarType type = dtype.value_or(at::kBFloat16);
  return scaled_product(by_lines(left, left_scale, groups),
                        by_lines(right.mT(), right_scale, groups), sizes, type, {}, ends)
      .to(type);
}

}  // namespace hekla::aten::ops
