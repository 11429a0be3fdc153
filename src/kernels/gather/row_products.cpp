#include "kernels/gather/row_products.h"

#include <algorithm>
#include <bit>

#include "gpu/launch.h"

namespace hekla::kernels {
namespace {

// More vectors for each thread mean fewer shuffles, but shorter runs of neighbouring reads.
constexpr int64_t kVectorsPerThread = 4;

int64_t vector_width_of(const View& matrix) {
  const int64_t multiples =
      matrix.sizes[1] | matrix.strides[0] |
      (kVectorBytes | static_cast<int64_t>(matrix.address)) / size_of(matrix.dtype);
  return matrix.strides[1] == 1 ? multiples & -multiples : 1;
}

}  // namespace

void multiply_rows(const View& products, const View& left, const View& left_rows, const View& right,
                   const View& right_rows) {
  if (products.empty()) return;
  const int64_t vector_width = std::min(vector_width_of(left), vector_width_of(right));
  const int64_t vectors = left.sizes[1] / vector_width;
  const auto team = std::clamp<int64_t>(
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(vectors / kVectorsPerThread))), 1,
      products.device().capabilities().subgroup_size);

  gpu::Launch launch(products.device(), "kernels/gather/row_products.glsl");
  launch.define("ELEMENT", glsl_name(left.dtype))
      .define("ROW", glsl_name(left_rows.dtype))
      .define("VECTOR_WIDTH", vector_width)
      .define("TEAM", team);
  launch.writes(products).push(products.numel()).push(vectors);
  const auto add_side = [&](const View& matrix, const View& rows) {
    launch.reads(matrix).reads(rows);
    launch.push(matrix.sizes[0]).push(matrix.strides[0]).push(matrix.strides[1]);
  };
  add_side(left, left_rows);
  add_side(right, right_rows);
  launch.computes(static_cast<double>(products.numel() * left.sizes[1]))
      .dispatch(divide_up(products.numel() * team, gpu::kDefaultWorkgroupSize));
}

}  // namespace hekla::kernels
