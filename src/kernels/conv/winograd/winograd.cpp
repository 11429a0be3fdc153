#include "kernels/conv/winograd/winograd.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/conv/winograd/transforms.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/plan.h"

namespace hekla::kernels::winograd {
namespace {

constexpr int kTaps = 3;
constexpr int kInputSide = kTileSide + kTaps - 1;
constexpr int64_t kTileBytes = kPlanes * size_of(DType::Float32);

// For the planes of one chunk, and again for the weight's. More fill the device for longer.
int64_t scratch_bytes(const gpu::Capabilities& device) {
  return std::clamp<int64_t>(static_cast<int64_t>(device.total_memory / 128), 16 << 20, 512 << 20);
}

View with_layers(const View& view) {
  return view.rank() > kColumnDim ? view : view.unsqueeze(kLayerDim);
}

// Items, and rows of tiles in each.
struct Chunk {
  int64_t first_item;
  int64_t items;
  int64_t first_row;
  int64_t rows;
};

// A convolution with three dimensions, whose taps run forwards along the last two.
class Problem {
 public:
  Problem(const View& given_output, const View& given_weight, const Sweeps& given_sweeps)
      : output(with_layers(given_output)), weight(with_layers(given_weight)), sweeps(given_sweeps) {
    if (sweeps.size() == 2) sweeps.insert(0, {1, 1, 1, 1, 0});
    for (const int axis : {1, 2}) {
      if (sweeps[axis].dilation > 0) continue;
      weight = weight.flip(kLayerDim + axis);
      sweeps[axis].first -= kTaps - 1;
      sweeps[axis].dilation = 1;
    }
    // A layer's tiles fill whole vectors, or the gemm could not load any across layers.
    row_multiple_ = sweeps[0].taps > 1 ? 4 / std::gcd(tiles(kColumnDim), 4) : 1;
    const int64_t room = scratch_bytes(output.device().capabilities()) / row_bytes();
    const int64_t rows = round_up(tiles(kRowDim), row_multiple_);
    const auto even_share = [](int64_t all, int64_t most) {
      return divide_up(all, divide_up(all, std::max<int64_t>(most, 1)));
    };
    items_ = even_share(output.sizes[kItemDim], room / rows);
    rows_ = round_up(even_share(rows, room), row_multiple_);
  }

  [[nodiscard]] int64_t tiles(int dim) const { return divide_up(output.sizes[dim], kTileSide); }
  [[nodiscard]] int64_t chunks() const {
    return divide_up(output.sizes[kItemDim], items_) * divide_up(tiles(kRowDim), rows_);
  }
  // Of both sides' planes, for one row of tiles.
  [[nodiscard]] int64_t row_bytes() const {
    return kTileBytes * output.sizes[kGroupDim] * output.sizes[kLayerDim] * tiles(kColumnDim) *
           (weight.sizes[kItemDim] + weight.sizes[kChannelDim] * sweeps[0].stride);
  }

  void for_each_chunk(const auto& visit) const {
    for (int64_t item = 0; item < output.sizes[kItemDim]; item += items_) {
      for (int64_t row = 0; row < tiles(kRowDim); row += rows_) {
        visit(Chunk{item, std::min(items_, output.sizes[kItemDim] - item), row,
                    round_up(std::min(rows_, tiles(kRowDim) - row), row_multiple_)});
      }
    }
  }

  // The chunk's part of a view that has the output's shape.
  [[nodiscard]] static View part_of(const View& view, const Chunk& chunk) {
    const int64_t first = chunk.first_row * kTileSide;
    return with_layers(view)
        .narrow(kItemDim, chunk.first_item, chunk.items)
        .narrow(kRowDim, first,
                std::min(chunk.rows * kTileSide, with_layers(view).sizes[kRowDim] - first));
  }
  [[nodiscard]] Patches input_of(const View& image, const Chunk& chunk) const {
    return {with_layers(image).narrow(kItemDim, chunk.first_item, chunk.items), kInputSide,
            sweeps[1].first + chunk.first_row * kTileSide, sweeps[2].first};
  }
  [[nodiscard]] Planes planes_for(const View& view, const Chunk& chunk) const {
    Dims sizes = view.sizes;
    sizes[kRowDim] = chunk.rows;
    sizes[kColumnDim] = tiles(kColumnDim);
    return {output.device(), sizes, natural_order(view)};
  }
  [[nodiscard]] Planes planes_for_weight() const {
    Dims sizes = weight.sizes;
    sizes[kRowDim] = sizes[kColumnDim] = 1;
    return {output.device(), sizes, PatchOrder::ChannelsInside};
  }
  // Each plane is a convolution of its own, along the layers alone.
  [[nodiscard]] Matrices patches_in(const Planes& input) const {
    const View image = input.image();
    return patches_of(image, {sweeps[0], {image.sizes.back(), 1, 1, 1, 0}},
                      PatchOrder::ChannelsInside);
  }

  View output;
  View weight;
  Sweeps sweeps;

 private:
  int64_t row_multiple_;
  int64_t items_;
  int64_t rows_;
};

}  // namespace

bool is_faster(const View& output, const View& weight, const Sweeps& sweeps) {
  const auto has_three_taps = [](const Sweep& sweep) {
    return sweep.taps == kTaps && sweep.stride == 1 && std::abs(sweep.dilation) == 1;
  };
  if (value_type(output.dtype) != DType::Float32 || sweeps.size() < 2 ||
      !std::all_of(sweeps.end() - 2, sweeps.end(), has_three_taps)) {
    return false;
  }
  const gpu::Capabilities& device = output.device().capabilities();
  const Problem problem(output, weight, sweeps);
  const int64_t weight_bytes = weight.numel() / (kTaps * kTaps) * kTileBytes;
  if (std::max(weight_bytes, problem.row_bytes()) > scratch_bytes(device)) return false;

  // A gemm reaches about this share of a core's multiply-adds, less the time to start and end a
  // tile.
  constexpr double kUseful = 128 * 0.62;
  constexpr double kIdleDepth = 24;
  constexpr double kLaunchesForEachChunk = 4;
  const auto gemm_cycles = [&](int64_t results, int64_t depth) {
    return static_cast<double>(results) * (static_cast<double>(depth) + kIdleDepth) / kUseful /
           device.core_count;
  };
  const int64_t depth = weight.sizes[kChannelDim] * problem.sweeps[0].taps;
  const int64_t rows = output.sizes[kItemDim] * problem.tiles(kRowDim);
  const int64_t tiles = rows * problem.tiles(kColumnDim) * problem.output.sizes[kLayerDim];
  const int64_t bytes = 2 * rows * problem.row_bytes() + (1 + problem.chunks()) * weight_bytes;
  const double own =
      gemm_cycles(
          kPlanes * round_up(tiles, 64) * output.sizes[kGroupDim] * output.sizes[kChannelDim],
          depth) +
      moving_cycles(device, static_cast<double>(bytes)) +
      kLaunchesForEachChunk * static_cast<double>(problem.chunks()) * device.costs.launch_cycles;
  return own < gemm_cycles(output.numel(), depth * kTaps * kTaps);
}

void correlate(const View& output, const View& image, const Sweeps& sweeps, const View& weight,
               const std::optional<View>& bias) {
  gpu::Device& device = output.device();
  const Problem problem(output, weight, sweeps);
  const Planes filters = problem.planes_for_weight();
  filters.load({problem.weight, kTaps});
  problem.for_each_chunk([&](const Chunk& chunk) {
    const Patches patches = problem.input_of(image, chunk);
    const View part = Problem::part_of(output, chunk);
    Factors factors{patches.view, problem.sweeps, problem.weight,
                    bias ? std::optional(Problem::part_of(*bias, chunk)) : std::nullopt};
    factors.sweeps[1].first = patches.first_row;
    const Planes input = problem.planes_for(patches.view, chunk);
    const Planes result = problem.planes_for(part, chunk);
    input.load(patches);
    gemm(device, {pixels_of(result.image()), problem.patches_in(input),
                  filters_of(filters.image(), PatchOrder::ChannelsInside).transposed()});
    result.store({part, kTileSide}, &factors);
  });
}

void weight_gradient(const View& weight, const View& gradient, const View& image,
                     const Sweeps& sweeps) {
  const Problem problem(gradient, weight, sweeps);
  const Planes filters = problem.planes_for_weight();
  const Matrices sums = filters_of(filters.image(), PatchOrder::ChannelsInside);
  problem.for_each_chunk([&](const Chunk& chunk) {
    const Patches patches = problem.input_of(image, chunk);
    const View part = Problem::part_of(gradient, chunk);
    const Planes input = problem.planes_for(patches.view, chunk);
    const Planes output = problem.planes_for(part, chunk);
    input.load(patches);
    output.load({part, kTileSide});
    Gemm product{sums, pixels_of(output.image()).transposed(), problem.patches_in(input)};
    if (chunk.first_item > 0 || chunk.first_row > 0) product.addend = sums;
    gemm(weight.device(), product);
  });
  filters.store({problem.weight, kTaps});
}

}  // namespace hekla::kernels::winograd
