#include <algorithm>
#include <array>
#include <span>

#include "kernels/conv/direct/direct.h"
#include "kernels/gemm/matrix_shape.h"
#include "kernels/gemm/plan.h"
#include "kernels/gemm/result.h"

namespace hekla::kernels {
namespace {

constexpr int kSubgroups = 4;
constexpr int kBlockWeights = kBlockChannels * kDirectTaps * kDirectTaps;

// Times are in cycles of one core.
struct DirectTile {
  int pixels;
  int channels;
  int margin;
  int resident;
  double step;     // What one step takes of a full core.
  double latency;  // The shortest that one step can take.

  [[nodiscard]] int shared_bytes() const {
    return (pixels + margin) * (kBlockChannels + 8) * 2 + kBlockWeights * (channels + 8) * 2;
  }
};

// Fitted on an H100.
constexpr std::array kTiles{
    DirectTile{256, 64, 64, 2, 2280, 2130},
    DirectTile{128, 64, 64, 2, 1370, 1220},
    DirectTile{256, 32, 128, 2, 1330, 1870},
};
// A software driver compiles large tiles very slowly.
constexpr std::array kSoftwareTiles{DirectTile{32, 16, 32, 1, 0, 0}};

constexpr double kStartCycles = 5600;
constexpr double kCyclesPerResult = 0.25;

std::span<const DirectTile> tiles_for(const gpu::Capabilities& device) {
  if (device.needs_small_tiles) return kSoftwareTiles;
  return kTiles;
}

}  // namespace

gpu::Estimates DirectCorrelation::estimate() const {
  const gpu::Capabilities& device = output.device().capabilities();
  const std::span<const DirectTile> all_tiles = tiles_for(device);
  const int64_t cores = device.core_count;
  const double copying = copying_cycles(image) + packing_cycles(device, weight);
  gpu::Estimates estimates;
  for (int plan = 0; plan < std::ssize(all_tiles); ++plan) {
    const DirectTile& tile = all_tiles[plan];
    if (tile.shared_bytes() > device.shared_memory) continue;
    const PaddedImage padded(image, sweeps, tile.margin);
    const int64_t tiles = divide_up(padded.positions(), tile.pixels) *
                          divide_up(output.sizes[kChannelDim], tile.channels);
    const auto steps = static_cast<double>(divide_up(image.sizes[kChannelDim], kBlockChannels) *
                                           padded.layer_taps());
    const auto per_core = static_cast<double>(divide_up(tiles, cores));
    const auto rounds = static_cast<double>(divide_up(tiles, cores * tile.resident));
    estimates.push_back(
        {plan, copying + bound_by(per_core * (steps * tile.step * matrix_slowness(device) +
                                              kCyclesPerResult * tile.pixels * tile.channels),
                                  rounds * (steps * tile.latency + kStartCycles))});
  }
  return estimates;
}

void DirectCorrelation::run(int plan) const {
  gpu::Device& device = output.device();
  const DirectTile& tile = tiles_for(device.capabilities())[plan];
  const PaddedImage padded(image, sweeps, tile.margin);
  const Source source(image);
  const int64_t channels = output.sizes[kChannelDim];

  const View by_input = weight.transpose(kItemDim, kChannelDim);
  Packable filters(sweeps.size() == 3 ? by_input.transpose(kGroupDim, kFirstSpatialDim) : by_input);
  filters.pack(round_up(channels, 8));

  // Only the result and the addend of a gemm matter to its store.
  const Matrices pixels = pixels_of(output);
  Gemm stored{pixels, pixels, pixels};
  if (bias) stored.addend = pixels_of(*bias);
  const IndexWidth width(std::max({2 * padded.positions(), output.numel(), output.extent(),
                                   source.view().extent(), image.numel(), filters.view().numel()}));

  gpu::Launch launch(device, "kernels/conv/direct/forward.glsl",
                     kSubgroups * device.capabilities().subgroup_size);
  define_matrix_shape(launch, image.dtype);
  width.define(launch);
  launch.define("TILE_PIXELS", tile.pixels)
      .define("TILE_CHANNELS", tile.channels)
      .define("MARGIN", tile.margin)
      .reads(source.view())
      .reads(filters.view())
      .computes(2.0 * static_cast<double>(output.numel()) * static_cast<double>(weight.numel()) /
                static_cast<double>(channels));
  describe_result(launch, width, stored, 8);
  padded.push(launch, width);
  source.push(launch, width);
  const int64_t channel_tiles = divide_up(channels, tile.channels);
  width.push_divisor(launch, channel_tiles);
  for (const int64_t count : {channels, source.view().sizes[kGroupDim], padded.layer_taps()}) {
    width.push(launch, count);
  }
  // No map may join it: NVIDIA's compiler then leaves the store's loop rolled, and the sums in
  // memory.
  launch.dispatch(channel_tiles * divide_up(padded.positions(), tile.pixels));
}

}  // namespace hekla::kernels
