#include "kernels/gather/row_products.h"

#include <algorithm>
#include <bit>

#include "gpu/launch.h"

namespace hekla::kernels {
namespace {

constexpr int64_t kPacketBytes = 16;
// More packets for each thread mean fewer shuffles, but shorter runs of neighbouring reads.
constexpr int64_t kPacketsPerThread = 4;

int64_t lanes_of(const View& matrix) {
  const int64_t multiples =
      matrix.sizes[1] | matrix.strides[0] |
      (kPacketBytes | static_cast<int64_t>(matrix.address)) / size_of(matrix.dtype);
  return matrix.strides[1] == 1 ? multiples & -multiples : 1;
}

}  // namespace

void multiply_rows(const View& products, const View& left, const View& left_rows, const View& right,
                   const View& right_rows) {
  if (products.empty()) return;
  const int64_t lanes = std::min(lanes_of(left), lanes_of(right));
  const int64_t packets = left.sizes[1] / lanes;
  const auto team = std::clamp<int64_t>(
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(packets / kPacketsPerThread))), 1,
      products.device().capabilities().subgroup_size);

  gpu::Launch launch(products.device(), "kernels/gather/row_products.glsl");
  launch.define("ELEMENT", glsl_name(left.dtype))
      .define("ROW", glsl_name(left_rows.dtype))
      .define("LANES", lanes)
      .define("TEAM", team);
  launch.writes(products).push(products.numel()).push(packets);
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
