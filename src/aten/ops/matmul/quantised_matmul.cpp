#include "generated/quantised_matmul.h"

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/core/write_out.h"
#include "aten/ops/matmul/factors.h"
#include "kernels/gemm/matmul.h"
#include "kernels/quantised/formats.h"
#include "kernels/quantised/products.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;

// Packed weights have CUDA's order and its sizes, (N / 8, K / (16 × tiles), 32, tiles / 2).
constexpr int64_t kRowsPerTile = 8;
constexpr int64_t kColumnsPerTile = 16;
constexpr int64_t kWordsPerTile = 32;

}  // namespace

Tensor _int_mm(const Tensor& self, const Tensor& other) {
  check_factors(self, other);
  check_dtype("self", self, {at::kChar, at::kByte});
  check_dtype("mat2", other, {at::kChar});
  const Tensor result = new_tensor(self, {self.size(0), other.size(1)}, at::kInt);
  if (self.scalar_type() == at::kChar) {
    kernels::matmul_int8(view_of(result), view_of(self), view_of(other));
  } else {
    kernels::matmul(kernels::Precision::Full, view_of(result), view_of(self.to(at::kShort)),
                    view_of(other.to(at::kShort)));
  }
  return result;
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
  const kernels::View bytes = view_of(weights);
  const kernels::View by_output = view_of(scales).unsqueeze(0);
  kernels::multiply_packed({.result = view_of(result),
                            .rows = view_of(rows),
                            .weights = kernels::int8_weights(bytes),
                            .scales = {nullptr, &by_output}});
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
  const Tensor pairs = dense_and_aligned(grids, 2 * grids.itemsize());
  kernels::multiply_packed(
      {view_of(result), view_of(rows), kernels::int4_weights(view_of(packed), view_of(pairs))});
  return result;
}

}  // namespace hekla::aten::ops
