#include <algorithm>
#include <array>
#include <span>

#include "kernels/conv/direct/direct.h"
#include "kernels/gemm/matrix_shape.h"
#include "kernels/gemm/plan.h"
#include "kernels/gemm/result.h"

namespace hekla::kernels {
namespace {

// Times are in cycles of one core.
struct DirectTile {
  int outputs;
  int inputs;
  int part;
  int step;
  int margin;
  int resident;
  double cycles;  // What one step takes of a full core.

  [[nodiscard]] int subgroups() const { return kDirectTaps * (outputs / part) * (inputs / part); }
  [[nodiscard]] int shared_bytes() const {
    return (step * (outputs + 8) + (step + margin) * (inputs + 8)) * 2;
  }
};

// Fitted on an H100.
constexpr std::array kTiles{
    DirectTile{32, 32, 32, 80, 64, 4, 1270},
    DirectTile{64, 64, 32, 128, 64, 1, 5500},
};
// A software driver compiles large tiles very slowly.
constexpr std::array kSoftwareTiles{DirectTile{16, 32, 16, 16, 32, 1, 0}};

constexpr double kStartCycles = 22000;
constexpr int64_t kFewestStepsPerSplit = 2;

std::span<const DirectTile> tiles_for(const gpu::Capabilities& device) {
  if (device.needs_small_tiles) return kSoftwareTiles;
  return kTiles;
}

// The padded image in as many shares as fill the device.
struct Division {
  Division(const DirectWeightGradient& work, const DirectTile& tile, int64_t cores)
      : padded(work.image, work.sweeps, tile.margin),
        output_tiles(divide_up(work.weight.sizes[kItemDim], tile.outputs)),
        input_tiles(divide_up(work.weight.sizes[kChannelDim], tile.inputs)),
        tiles(output_tiles * input_tiles * padded.layer_taps()),
        steps(std::clamp(divide_up(divide_up(padded.positions(), tile.step),
                                   std::max<int64_t>(cores * tile.resident / tiles, 1)),
                         kFewestStepsPerSplit, kMostKPerSplit / tile.step)),
        splits(divide_up(padded.positions(), steps * tile.step)) {}

  PaddedImage padded;
  int64_t output_tiles;
  int64_t input_tiles;
  int64_t tiles;
  int64_t steps;  // In each split.
  int64_t splits;
};

}  // namespace

gpu::Estimates DirectWeightGradient::estimate() const {
  const gpu::Capabilities& device = weight.device().capabilities();
  const std::span<const DirectTile> tiles = tiles_for(device);
  gpu::Estimates estimates;
  if (weight.sizes[kItemDim] % kBlockChannels != 0) return estimates;
  for (int plan = 0; plan < std::ssize(tiles); ++plan) {
    const DirectTile& tile = tiles[plan];
    if (tile.shared_bytes() > device.shared_memory ||
        tile.subgroups() * device.subgroup_size > device.max_workgroup_size) {
      continue;
    }
    const Division division(*this, tile, device.core_count);
    const int64_t per_core = divide_up(division.tiles * division.splits, device.core_count);
    estimates.push_back({plan, kStartCycles + copying_cycles(gradient) + copying_cycles(image) +
                                   static_cast<double>(per_core * division.steps) * tile.cycles *
                                       matrix_slowness(device) +
                                   finishing_cycles(device, weight.numel() * division.splits)});
  }
  return estimates;
}

void DirectWeightGradient::run(int plan) const {
  gpu::Device& device = weight.device();
  const gpu::Capabilities& capabilities = device.capabilities();
  const DirectTile& tile = tiles_for(capabilities)[plan];
  const Division division(*this, tile, capabilities.core_count);
  const std::array<Source, 2> sources{Source(gradient), Source(image)};
  const Matrices filters = filters_of(weight, PatchOrder::ChannelsInside);
  const Temporary partials(device, DType::Float32,
                           {division.splits, 1, filters.rows.size(), filters.columns.size()});
  const IndexWidth width(std::max({2 * division.padded.positions(), sources[0].view().extent(),
                                   sources[1].view().extent(), image.numel(), gradient.numel(),
                                   partials.view().numel(), weight.extent()}));

  gpu::Launch launch(device, "kernels/conv/direct/weight_gradient.glsl",
                     tile.subgroups() * capabilities.subgroup_size);
  define_matrix_shape(launch, image.dtype);
  width.define(launch);
  launch.define("TILE", tile.outputs, 0)
      .define("TILE", tile.inputs, 1)
      .define("PART", tile.part)
      .define("STEP", tile.step)
      .define("MARGIN", tile.margin)
      .computes(2.0 * static_cast<double>(gradient.numel()) *
                static_cast<double>(filters.columns.size()));
  for (const Source& source : sources) launch.reads(source.view());
  launch.writes(partials.view());
  division.padded.push(launch, width);
  for (const Source& source : sources) source.push(launch, width);
  for (const int dim : {kItemDim, kChannelDim}) width.push(launch, weight.sizes[dim]);
  for (const int64_t count :
       {division.output_tiles, division.input_tiles, division.padded.layer_taps()}) {
    width.push_divisor(launch, count);
  }
  width.push(launch, division.steps * tile.step);
  launch.dispatch(division.tiles * division.splits);
  reduce_split_k(device, width, {filters, filters, filters}, partials.view());
}

}  // namespace hekla::kernels
