#include "kernels/vision/roi.h"

#include "gpu/launch.h"
#include "kernels/core/indexing.h"
#include "kernels/core/scalar.h"

namespace hekla::kernels {
namespace {

// The side of the square of pixels that one workgroup of the backward pass takes.
constexpr int64_t kTile = 16;
static_assert(kTile * kTile == gpu::kDefaultWorkgroupSize);
// More components share a bin's geometry among more channels, and cost registers. The backward pass
// has more geometry for each load.
constexpr int64_t kForwardChannels = 4;
constexpr int64_t kBackwardChannels = 16;
constexpr double kOperationsPerBin = 512;

void launch_regions(bool is_backward, const RegionPooling& pooling,
                    const RegionOperands& operands) {
  const auto& [picture, pooled, regions, choices] = operands;
  const View& target = is_backward ? picture : pooled;
  if (target.empty()) return;
  int64_t vector_width =
      pooling.by_position ? 1 : (is_backward ? kBackwardChannels : kForwardChannels);
  while (target.sizes[1] % vector_width != 0) vector_width /= 4;
  const int64_t groups = target.sizes[1] / vector_width;
  const int64_t tile_rows = divide_up(picture.sizes[2], kTile);
  const int64_t tile_columns = divide_up(picture.sizes[3], kTile);
  const IndexWidth width = IndexWidth::covering({&picture, &pooled, &regions});

  gpu::Launch launch(target.device(), is_backward ? "kernels/vision/roi_backward.glsl"
                                                  : "kernels/vision/roi_forward.glsl");
  launch.define("METHOD", static_cast<int>(pooling.method))
      .define("BY_POSITION", pooling.by_position)
      .define("BACKWARD", is_backward)
      .define("ELEMENT", glsl_name(picture.dtype))
      .define("REGION", glsl_name(regions.dtype))
      .define("VECTOR_WIDTH", vector_width)
      .define("TILE", kTile);
  width.define(launch);
  const gpu::Range chosen = choices ? *choices : gpu::Range{};
  if (is_backward) {
    launch.writes(picture).reads(pooled).reads(regions).reads(chosen);
  } else {
    launch.reads(picture).writes(pooled).reads(regions).writes(chosen);
  }
  launch.push(Scalar(pooling.scale).bits(picture.dtype));
  for (const Dims* values : {&picture.sizes, &picture.strides, &pooled.strides}) {
    for (const int64_t value : *values) width.push(launch, value);
  }
  width.push(launch, regions.sizes[0]);
  for (const int64_t value : {groups, pooled.sizes[2], pooled.sizes[3], tile_rows, tile_columns}) {
    width.push_divisor(launch, value);
  }
  launch.push(static_cast<int32_t>(pooling.samples)).push<int32_t>(pooling.is_centred);
  launch.computes(static_cast<double>(pooled.numel()) * kOperationsPerBin)
      .dispatch(is_backward ? picture.sizes[0] * groups * tile_rows * tile_columns
                            : divide_up(pooled.numel() / vector_width, gpu::kDefaultWorkgroupSize));
}

}  // namespace

void pool_regions(const RegionPooling& pooling, const RegionOperands& operands) {
  launch_regions(false, pooling, operands);
}

void spread_regions(const RegionPooling& pooling, const RegionOperands& operands) {
  launch_regions(true, pooling, operands);
}

}  // namespace hekla::kernels
