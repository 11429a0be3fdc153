#include <algorithm>
#include <array>
#include <span>

#include "kernels/contraction/matrix_shape.h"
#include "kernels/contraction/result.h"
#include "kernels/halo/halo.h"

namespace hekla::kernels {
namespace {

constexpr int kSubgroups = 4;
constexpr int kBlockWeights = kBlockChannels * kHaloTaps * kHaloTaps;

// Times are in cycles of one core.
struct HaloTile {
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

constexpr std::array kTiles{
    HaloTile{256, 64, 64, 2, 2500, 3200},
    HaloTile{128, 64, 64, 3, 1600, 2000},
    HaloTile{256, 32, 128, 3, 1600, 2000},
    HaloTile{128, 32, 64, 4, 950, 1300},
};
// A software driver compiles large tiles very slowly.
constexpr std::array kSoftwareTiles{HaloTile{32, 16, 32, 1, 0, 0}};

constexpr double kStartCycles = 3000;
constexpr double kCyclesPerResult = 0.2;
constexpr double kCyclesPerElementLoad = 0.06;

std::span<const HaloTile> tiles_for(const gpu::Capabilities& device) {
  if (device.is_software()) return kSoftwareTiles;
  return kTiles;
}

}  // namespace

// A plan is twice a tile's number, and one more if the image is copied.
gpu::Estimates HaloCorrelation::estimate() const {
  const gpu::Capabilities& device = output.device().capabilities();
  const Reading reading = reading_of(image);
  const int64_t cores = device.core_count;
  gpu::Estimates estimates;
  int plan = -2;
  for (const HaloTile& tile : tiles_for(device)) {
    plan += 2;
    if (tile.shared_bytes() > device.shared_memory) continue;
    const Canvas canvas(image, sweeps, tile.margin);
    const int64_t tiles = divide_up(canvas.positions(), tile.pixels) *
                          divide_up(output.sizes[kChannelDim], tile.channels);
    const int64_t steps = image.sizes[kChannelDim] / kBlockChannels * canvas.layer_taps();
    const auto cycles = [&](bool by_elements) {
      const double loading =
          by_elements ? kCyclesPerElementLoad * (tile.pixels + tile.margin) * kBlockChannels : 0;
      const double all_steps = static_cast<double>(steps);
      return std::max(static_cast<double>(divide_up(tiles, cores)) *
                          (all_steps * (tile.step + loading) +
                           kCyclesPerResult * tile.pixels * tile.channels),
                      static_cast<double>(divide_up(tiles, cores * tile.resident)) *
                          (all_steps * (tile.latency + loading) + kStartCycles)) +
             packing_cycles(device, weight);
    };
    if (reading != Reading::Impossible) {
      estimates.push_back({plan, cycles(reading == Reading::Elements)});
    }
    if (reading != Reading::Packets) {
      estimates.push_back({plan + 1, cycles(false) + packing_cycles(device, image)});
    }
  }
  return estimates;
}

void HaloCorrelation::run(int plan) const {
  gpu::Device& device = output.device();
  const HaloTile& tile = tiles_for(device.capabilities())[plan / 2];
  const Canvas canvas(image, sweeps, tile.margin);
  const Source source(image, plan % 2 != 0);
  const int64_t channels = output.sizes[kChannelDim];

  const View by_input = weight.transpose(kItemDim, kChannelDim);
  Packable filters(sweeps.size() == 3 ? by_input.transpose(kGroupDim, kFirstSpatialDim) : by_input);
  filters.pack(round_up(channels, 8));

  // Only the result and the addend of a contraction matter to its store.
  const Matrices pixels = pixels_of(output);
  Contraction stored{pixels, pixels, pixels};
  if (bias) stored.addend = pixels_of(*bias);
  const IndexWidth width(std::max({2 * canvas.positions(), output.numel(), output.extent(),
                                   source.view().extent(), image.numel(), filters.view().numel()}));

  gpu::Launch launch(device, "kernels/halo/forward.glsl",
                     kSubgroups * device.capabilities().subgroup_size);
  define_matrix_shape(launch, image.dtype);
  width.define(launch);
  launch.define("TILE_PIXELS", tile.pixels)
      .define("TILE_CHANNELS", tile.channels)
      .define("MARGIN", tile.margin)
      .define("IN_PACKETS", source.is_in_packets())
      .reads(source.view())
      .reads(filters.view())
      .computes(2.0 * static_cast<double>(output.numel()) * static_cast<double>(weight.numel()) /
                static_cast<double>(channels));
  describe_result(launch, width, stored, 8);
  canvas.push(launch, width);
  source.push(launch, width);
  const int64_t channel_tiles = divide_up(channels, tile.channels);
  width.push_divisor(launch, channel_tiles);
  for (const int64_t count : {channels, source.view().sizes[kGroupDim], canvas.layer_taps()}) {
    width.push(launch, count);
  }
  dispatch_result(launch, channel_tiles * divide_up(canvas.positions(), tile.pixels), stored);
}

}  // namespace hekla::kernels
