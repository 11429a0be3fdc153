#include "kernels/vision/nms.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "gpu/launch.h"
#include "kernels/elementwise/copy.h"

namespace hekla::kernels {
namespace {

// A block's boxes are all compared with each other, but later ones only with those that were kept,
// so memory is linear in the boxes. At most 32 words of 32 bits.
constexpr int kBlock = 1024;
// Fewer spread a short list over more cores; more reuse each thread's box for longer.
constexpr int kKeptPerGroup = 64;
constexpr double kOperationsPerPair = 16;

// PyTorch compares a float32 ratio with a float64 threshold, which is the same as with this.
double largest_float_up_to(double value) {
  const auto nearest = static_cast<float>(value);
  return nearest > value ? std::nextafter(nearest, -std::numeric_limits<float>::infinity())
                         : nearest;
}

}  // namespace

void nms(const View& kept, const View& kept_count, const View& boxes, const View& order,
         double threshold) {
  fill(kept_count, 0);
  if (boxes.empty()) return;
  gpu::Device& device = boxes.device();
  const int64_t total = boxes.sizes[0];
  const Temporary kept_boxes(device, boxes.dtype, boxes.sizes);
  const Temporary is_beaten(device, DType::Int32, {total});
  const Temporary rivals(device, DType::Int32, {kBlock / 32, kBlock});
  fill(is_beaten.view(), 0);
  const Scalar limit = boxes.dtype == DType::Float64 ? threshold : largest_float_up_to(threshold);

  for (int64_t first = 0; first < total; first += kBlock) {
    const int64_t count = std::min<int64_t>(kBlock, total - first);
    const auto run = [&](const char* kernel, int64_t groups, int64_t pairs) {
      gpu::Launch launch(device, kernel);
      launch.define("ELEMENT", glsl_name(boxes.dtype))
          .define("BLOCK", kBlock)
          .define("KEPT_PER_GROUP", kKeptPerGroup);
      launch.reads(boxes).reads(order).writes(kept).writes(kept_boxes.view()).writes(kept_count);
      launch.writes(is_beaten.view()).writes(rivals.view());
      launch.push(limit.bits(boxes.dtype)).push(first).push(static_cast<int32_t>(count));
      launch.computes(static_cast<double>(pairs) * kOperationsPerPair).dispatch(groups);
    };
    // Only the device knows how many are kept, so there are workgroups for every earlier box.
    const int64_t parts = divide_up(count, 32) + divide_up(first, kKeptPerGroup);
    run("kernels/vision/nms_overlaps.glsl", parts * divide_up(count, gpu::kDefaultWorkgroupSize),
        count * (first + count));
    run("kernels/vision/nms_keep.glsl", 1, count * divide_up(count, 32));
  }
}

}  // namespace hekla::kernels
