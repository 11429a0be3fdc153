#include "kernels/scan/scan.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "gpu/launch.h"
#include "kernels/core/rows.h"
#include "kernels/reduce/tiling.h"

namespace hekla::kernels {
namespace {

// Each team merges the totals of all the parts before its own; this many for each member at most.
constexpr int64_t kMostPartsPerMember = 32;
constexpr int64_t kFewestPackedElements = 2048;
constexpr std::array kNames{"SUM", "PRODUCT", "LOG_SUM_EXP"};  // By Scan.
constexpr const char* kLongProduct = "LONG_PRODUCT";

// A heavy scan across rows has few threads, so each loads more at once for the totals.
int slots_for_totals(const Tiling& tiling, bool is_heavy) {
  return is_heavy && tiling.team_shift > 0 ? 2 * tiling.slots : tiling.slots;
}

Tiling tiling_for(const Rows& rows, std::initializer_list<const View*> views, bool is_heavy) {
  const int64_t step_across = std::abs(rows.batch.strides[0][0]);
  const bool is_across = step_across != 0 && step_across < std::abs(rows.steps[0]);
  int64_t vector_width = is_across || rows.count() * rows.length < kFewestPackedElements ? 1 : 4;
  const auto keep_dividing = [&](int64_t value) {
    while (value % vector_width != 0) vector_width /= 2;
  };
  keep_dividing(rows.length);
  for (int operand = 0; const View* view : views) {
    const int64_t size = size_of(view->dtype);
    vector_width = rows.steps[operand] == 1 ? std::min(vector_width, kVectorBytes / size) : 1;
    keep_dividing(static_cast<int64_t>(view->address) / size);
    std::ranges::for_each(rows.batch.strides[operand++], keep_dividing);
  }
  Tiling tiling = choose_tiling({.slices = rows.count(),
                                 .length = rows.length,
                                 .adjacent_slices = is_across ? rows.batch.sizes[0] : 1,
                                 .vector_width = static_cast<int>(vector_width),
                                 .slots = vector_width == 1 ? 8 : 4,
                                 .gathers = true,
                                 .rewrites = true,
                                 .is_heavy = is_heavy},
                                (*views.begin())->device().capabilities());
  tiling.part_length *= divide_up(tiling.parts, kMostPartsPerMember << tiling.team_bits);
  const int64_t trip = int64_t{slots_for_totals(tiling, is_heavy)} * vector_width
                       << tiling.team_bits;
  tiling.part_length = round_up(tiling.part_length, trip);
  tiling.parts = divide_up(rows.length, tiling.part_length);
  return tiling;
}

// Without positions to write, `positions` is the output again.
void run(const char* function, const View& output, const View& positions, const View& input,
         int dim) {
  if (input.empty()) return;
  gpu::Device& device = output.device();
  const Rows rows({&input, &output, &positions}, dim);
  const bool is_heavy = std::string_view(function) == kLongProduct;
  const Tiling tiling = tiling_for(rows, {&input, &output, &positions}, is_heavy);
  const IndexWidth width = IndexWidth::covering({&input, &output, &positions});
  constexpr int64_t kStateWords = 2;
  const Temporary totals(device, DType::Int64,
                         {tiling.parts > 1 ? rows.count() : 0, tiling.parts, kStateWords});

  const bool has_neighbours =
      tiling.team_bits > 0 && device.capabilities().subgroup_size >> tiling.team_shift > 1;
  const auto launch_stage = [&](bool only_totals) {
    gpu::Launch launch(device, "kernels/scan/scan.glsl", tiling.workgroup_size);
    launch.define(function, 1)
        .define("ONLY_TOTALS", only_totals)
        .define("HAS_NEIGHBOURS", has_neighbours)
        .define("INPUT", glsl_name(input.dtype))
        .define("OUTPUT", glsl_name(output.dtype))
        .define("RANK", rows.batch.kernel_rank())
        .define("VECTOR_WIDTH", tiling.vector_width)
        .define("SLOTS", only_totals ? slots_for_totals(tiling, is_heavy) : tiling.slots)
        .reads(input);
    width.define(launch);
    if (only_totals) {
      launch.writes({}).writes({}).writes(totals.view());
    } else {
      launch.writes(output).writes(positions).reads(totals.view());
    }
    width.push(launch, tiling.part_length);
    width.push_divisor(launch, tiling.tiles);
    rows.push(launch, width);
    launch.push(static_cast<int32_t>(tiling.parts))
        .push<int32_t>(tiling.team_shift)
        .push<int32_t>(tiling.team_bits)
        .computes(input.numel(), (function == kNames[0] ? 3 : 12) * gpu::kOperationsPerAccess)
        .dispatch(tiling.tiles * (only_totals ? tiling.parts - 1 : tiling.parts));
  };
  if (tiling.parts > 1) launch_stage(true);
  launch_stage(false);
}

}  // namespace

void scan(Scan kind, const View& output, const View& input, int dim) {
  const bool is_long =
      kind == Scan::Product && !input.empty() && is_long_product(output.dtype, input.sizes[dim]);
  run(is_long ? kLongProduct : kNames[static_cast<size_t>(kind)], output, output, input, dim);
}

void scan_extreme(Extreme which, const View& values, const View& positions, const View& input,
                  int dim) {
  run(which == Extreme::Least ? "MINIMUM" : "MAXIMUM", values, positions, input, dim);
}

}  // namespace hekla::kernels
