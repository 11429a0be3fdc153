#include "kernels/gather/bags.h"

#include "gpu/launch.h"

namespace hekla::kernels {
namespace {

constexpr int64_t kPacketBytes = 16;

}  // namespace

void pool_bags(const PooledBags& results, BagMode mode, const View& table, const View& tokens,
               const View& starts, const std::optional<View>& factors, int64_t padding_row) {
  if (results.pooled.empty()) return;
  const int64_t columns = table.sizes[1];
  const int64_t multiples =
      columns | table.strides[0] |
      (kPacketBytes | static_cast<int64_t>(table.address)) / size_of(table.dtype);
  const int64_t lanes = table.strides[1] == 1 ? multiples & -multiples : 1;

  gpu::Launch launch(results.pooled.device(), "kernels/gather/bags.glsl");
  launch.define("MODE", static_cast<int>(mode))
      .define("ELEMENT", glsl_name(table.dtype))
      .define("TOKEN", glsl_name(tokens.dtype))
      .define("LANES", lanes);
  launch.writes(results.pooled)
      .writes(results.owners)
      .writes(results.sizes)
      .writes(results.winners);
  launch.reads(table).reads(tokens).reads(starts).reads(factors ? *factors : gpu::Range{});
  for (const int64_t value : {results.pooled.sizes[0], columns / lanes, tokens.numel(),
                              table.sizes[0], table.strides[0], table.strides[1], padding_row}) {
    launch.push(value);
  }
  launch.computes(static_cast<double>(tokens.numel() * columns))
      .dispatch(divide_up(results.pooled.numel() / lanes, gpu::kDefaultWorkgroupSize));
}

}  // namespace hekla::kernels
