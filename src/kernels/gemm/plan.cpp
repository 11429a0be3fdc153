#include "kernels/gemm/plan.h"

#include <algorithm>
#include <array>
#include <span>

#include "kernels/core/view.h"
#include "kernels/gemm/matrix_shape.h"
#include "kernels/gemm/packed.h"

namespace hekla::kernels {
namespace {

// Times are in cycles of one core.
struct Candidate {
  Tile tile;
  int resident;    // Workgroups that a core holds at once.
  double rate;     // Products that a core could sum in a cycle.
  double latency;  // The shortest that one step can take.
};

// Fitted to 340 products of convolutional networks on an H100. Tiles of 256 rows or columns, or of
// steps of 32 along K, are a fifth slower on large products and gain under 1% over all.
constexpr std::array kMatrixTiles{
    Candidate{{128, 128, 64, 64, 64, 1}, 2, 1000, 2080},
    Candidate{{128, 64, 64, 64, 32, 1}, 2, 740, 1300},
    Candidate{{64, 128, 64, 32, 64, 1}, 2, 690, 1300},
    Candidate{{64, 64, 64, 32, 32, 1}, 4, 500, 900},
    Candidate{{128, 32, 64, 32, 32, 1}, 4, 410, 730},
    Candidate{{32, 128, 64, 32, 32, 1}, 4, 400, 940},
    Candidate{{32, 32, 64, 16, 16, 1}, 8, 200, 420},
};
constexpr std::array kRegisterTiles{
    Candidate{{128, 128, 16, 8, 8, 1}, 2, 107, 3400},
    Candidate{{128, 64, 8, 8, 8, 2}, 4, 90, 1100},
    Candidate{{64, 128, 8, 8, 8, 2}, 4, 90, 1100},
    Candidate{{64, 64, 16, 8, 4, 2}, 4, 87, 1300},
    Candidate{{32, 128, 16, 8, 4, 2}, 4, 62, 1300},
    Candidate{{128, 32, 16, 8, 4, 2}, 4, 62, 1300},
    Candidate{{32, 32, 16, 4, 4, 2}, 8, 53, 900},
};
// Decoding packed weights lengthens a step, which covers whole runs of them.
constexpr std::array kPackedMatrixTiles{
    Candidate{{128, 128, 64, 64, 64, 1}, 2, 800, 2400},
    Candidate{{64, 128, 64, 32, 64, 1}, 3, 550, 1600},
    Candidate{{32, 128, 64, 32, 32, 1}, 4, 350, 1200},
    Candidate{{16, 128, 64, 16, 32, 1}, 6, 200, 1100},
    Candidate{{16, 64, 128, 16, 16, 1}, 6, 200, 1100},
    Candidate{{128, 64, 64, 64, 32, 1}, 2, 650, 1500},
};
constexpr std::array kPackedRegisterTiles{
    Candidate{{128, 64, kRunLength, 8, 8, 1}, 3, 90, 4400},
    Candidate{{64, 64, kRunLength, 8, 4, 1}, 4, 80, 2600},
    Candidate{{32, 64, kRunLength, 4, 4, 1}, 6, 55, 1800},
};
// Values of eight bytes take twice the registers.
constexpr std::array kWideRegisterTiles{
    Candidate{{64, 64, 8, 4, 4, 2}, 2, 37, 1300},
    Candidate{{32, 32, 8, 4, 4, 2}, 8, 27, 900},
};
// A software driver compiles large matrix tiles very slowly, and pays dearly for shared memory.
constexpr std::array kSoftwareMatrixTiles{Candidate{{32, 32, 8, 16, 16, 1}, 1, 1, 0}};
constexpr std::array kSoftwareRegisterTiles{
    Candidate{{64, 64, 16, 8, 8, 1}, 1, 1, 0},
    Candidate{{32, 32, 16, 4, 8, 1}, 1, 0.7, 0},
};

constexpr double kStartCycles = 1850;
constexpr double kCyclesPerResult = 0.18;
constexpr double kCyclesPerStore = 0.46;
// A split sum needs a second kernel, and passes its partial sums through memory.
constexpr double kLaunchesToFinish = 1.11;
constexpr double kBytesPerPartialSum = 6;
constexpr int64_t kFewestStepsPerSplit = 2;
constexpr int kSplitRules = 4;

std::span<const Candidate> candidates(const gpu::Capabilities& device, Method method, DType dtype,
                                      bool is_packed) {
  if (method == Method::MatrixUnits) {
    if (device.needs_small_tiles) return kSoftwareMatrixTiles;
    if (is_packed) return kPackedMatrixTiles;
    return kMatrixTiles;
  }
  if (device.needs_small_tiles) return kSoftwareRegisterTiles;
  if (is_packed) return kPackedRegisterTiles;
  if (size_of(dtype) == 8) return kWideRegisterTiles;
  return kRegisterTiles;
}

// An upper bound, with each line of either side padded by 16 bytes.
int shared_bytes(const Tile& tile) { return tile.stages * (tile.m + tile.n) * (tile.k + 8) * 2; }

Tile fitted(Tile tile, const gpu::Capabilities& device, Method method, DType dtype,
            bool is_packed) {
  if (is_packed) tile.k = std::max(tile.k, kRunLength);
  if (method != Method::MatrixUnits) return tile;
  // Two halves of each float32 take the room, and about the time, of twice K.
  const int planes = dtype == DType::Float32 ? 2 : 1;
  if (!device.needs_small_tiles) tile.k /= planes;
  if (planes * shared_bytes(tile) > device.shared_memory) tile.k /= 2;
  return tile;
}

// A product as one candidate divides it.
struct Division {
  Division(const Candidate& candidate, const Tile& tile, const GemmShape& shape, int64_t cores)
      : tiles(shape.batch * divide_up(shape.m, tile.m) * divide_up(shape.n, tile.n)),
        steps(divide_up(shape.k, tile.k)),
        slots(cores * candidate.resident) {
    const int64_t fewest = std::max<int64_t>(1, divide_up(shape.k, kMostKPerSplit));
    const int64_t most = std::max(fewest, steps / kFewestStepsPerSplit);
    splits.fill(fewest);
    if (tiles > slots || shape.is_grouped) return;
    splits[1] = std::clamp(cores / tiles, fewest, most);
    splits[2] = std::clamp(slots / tiles, fewest, most);
    splits[3] = std::clamp(2 * slots / tiles, fewest, most);
  }

  int64_t tiles;
  int64_t steps;
  int64_t slots;
  // None, and as many as give each core a workgroup, fill it, and fill it twice.
  std::array<int64_t, kSplitRules> splits{};
};

}  // namespace

Method choose_method(const gpu::Capabilities& device, DType dtype, Precision precision, int64_t m,
                     int64_t n) {
  // Below these, most of even the smallest tile would be idle.
  constexpr int64_t kShortestTiledSide = 3;
  constexpr int64_t kFewestTiledResults = 64;
  if (std::min(m, n) < kShortestTiledSide || m * n < kFewestTiledResults) {
    return Method::Gemv;
  }
  if (dtype == DType::Float32 && precision == Precision::Reduced) dtype = DType::BFloat16;
  return matrix_shape(device, dtype) ? Method::MatrixUnits : Method::Registers;
}

bool keeps_pairs(const gpu::Capabilities& device, DType dtype, bool is_packed) {
  return device.half_pairs && dtype == DType::Float16 && !is_packed;
}

double finishing_cycles(const gpu::Capabilities& device, int64_t partial_sums) {
  return kLaunchesToFinish * device.costs.launch_cycles +
         moving_cycles(device, kBytesPerPartialSum * static_cast<double>(partial_sums));
}

gpu::Estimates estimate_plans(const gpu::Capabilities& device, Method method, DType dtype,
                              const GemmShape& shape) {
  const int64_t cores = device.core_count;
  const int64_t results = shape.batch * shape.m * shape.n;
  double slowness = keeps_pairs(device, dtype, shape.is_packed) ? 1 / device.costs.pair_speedup : 1;
  if (method == Method::MatrixUnits) slowness = matrix_slowness(device);
  gpu::Estimates estimates;
  int first_choice = 0;
  for (const Candidate& candidate : candidates(device, method, dtype, shape.is_packed)) {
    const Tile tile = fitted(candidate.tile, device, method, dtype, shape.is_packed);
    const Division division(candidate, tile, shape, cores);
    const double area = tile.m * tile.n;
    for (int rule = 0; rule < kSplitRules; ++rule) {
      const int64_t splits = division.splits[rule];
      if (rule > 0 && splits == division.splits[rule - 1]) continue;
      const auto own_steps = static_cast<double>(divide_up(division.steps, splits));
      const auto per_core = static_cast<double>(divide_up(division.tiles * splits, cores));
      const auto rounds = static_cast<double>(divide_up(division.tiles * splits, division.slots));
      const double storing =
          kCyclesPerResult + kCyclesPerStore / (splits > 1 ? 8 : shape.result_width);
      double cycles =
          device.costs.launch_cycles +
          bound_by(per_core * area *
                       (own_steps * candidate.tile.k * slowness / candidate.rate + storing),
                   rounds * (own_steps * candidate.latency + kStartCycles));
      if (splits > 1) cycles += finishing_cycles(device, results * splits);
      estimates.push_back({first_choice + rule, cycles});
    }
    first_choice += kSplitRules;
  }
  return estimates;
}

TilePlan plan_of(int choice, const gpu::Capabilities& device, Method method, DType dtype,
                 const GemmShape& shape) {
  const Candidate& candidate =
      candidates(device, method, dtype, shape.is_packed)[choice / kSplitRules];
  const Tile tile = fitted(candidate.tile, device, method, dtype, shape.is_packed);
  return {tile, Division(candidate, tile, shape, device.core_count).splits[choice % kSplitRules]};
}

}  // namespace hekla::kernels
