#include "kernels/gather/embedding_bag.h"

#include <algorithm>

#include "gpu/launch.h"
#include "kernels/elementwise/copy.h"

namespace hekla::kernels {
namespace {

// With rows of at most this many vectors and bags of at least as many tokens as a team has members,
// neighbours that read neighbouring tokens gain more than they lose by adding up their sums.
constexpr int64_t kMostVectorsForTeams = 2;
constexpr int kTeam = 16;
// A thread walks at most this many tokens of a sum. Workgroups share a longer bag, as a graph's hub
// makes, in parts. More parts fill the device, and take more scratch memory.
constexpr int64_t kLongestWalk = 128;
constexpr int64_t kShortestPart = 2048;
constexpr int64_t kMostParts = 256;
// Threads that read neighbouring vectors of one row there.
constexpr int64_t kMostLanes = 16;
constexpr int64_t kGroupsPerCore = 8;
constexpr int64_t kPartBytes = 16;

// The STAGE values of embedding_bag.glsl.
enum Stage : uint8_t { kAlone, kLists, kParts, kTotals };

}  // namespace

void pool_bags(const PooledBags& results, BagMode mode, const View& table, const View& tokens,
               const View& starts, const std::optional<View>& factors, int64_t padding_row) {
  if (results.pooled.empty()) return;
  const int64_t columns = table.sizes[1];
  const int64_t multiples =
      columns | table.strides[0] |
      (kVectorBytes | static_cast<int64_t>(table.address)) / size_of(table.dtype);
  const int64_t vector_width = table.strides[1] == 1 ? multiples & -multiples : 1;
  const int team = std::min(kTeam, results.pooled.device().capabilities().subgroup_size);
  const bool has_teams = mode != BagMode::Maximum &&
                         columns / vector_width <= kMostVectorsForTeams &&
                         tokens.numel() >= team * results.pooled.sizes[0];
  const int members = has_teams ? team : 1;

  gpu::Device& device = results.pooled.device();
  const int64_t vectors = columns / vector_width;
  const int64_t longest = kLongestWalk * members;
  const bool may_be_long = mode != BagMode::Maximum && tokens.numel() > longest;
  const int64_t most_slots = may_be_long ? 2 * (tokens.numel() / kShortestPart) + 1 : 0;
  const int64_t most_parts = may_be_long ? tokens.numel() / longest + most_slots : 0;
  const Temporary counts(device, DType::Int32, {may_be_long ? 2 : 0});
  const Temporary list(device, DType::UInt8, {most_parts, kPartBytes});
  const Temporary sums(device, value_type(table.dtype), {most_slots, columns});
  const Temporary part_sizes(device, DType::Int64, {most_slots});
  const int64_t lanes = std::min(power_above(vectors), kMostLanes);

  const auto run = [&](Stage stage, int64_t groups) {
    gpu::Launch launch(device, "kernels/gather/embedding_bag.glsl");
    launch.define("MODE", static_cast<int>(mode))
        .define("ELEMENT", glsl_name(table.dtype))
        .define("SUM_TYPE", glsl_name(sums.view().dtype))
        .define("TOKEN", glsl_name(tokens.dtype))
        .define("VECTOR_WIDTH", vector_width)
        .define("STAGE", int{stage})
        .define("TOGETHER", stage == kParts || mode == BagMode::Maximum ? 4 : 1)
        .define("SHORTEST_PART", kShortestPart)
        .define("MOST_PARTS", kMostParts);
    stage > kLists ? launch.define("LANES", lanes) : launch.define("TEAM", members);
    launch.writes(results.pooled)
        .writes(results.owners)
        .writes(results.sizes)
        .writes(results.winners);
    launch.reads(table).reads(tokens).reads(starts).reads(factors ? *factors : gpu::Range{});
    for (const int64_t value : {results.pooled.sizes[0], starts.numel(), vectors, tokens.numel(),
                                table.sizes[0], table.strides[0], table.strides[1], padding_row}) {
      launch.push(value);
    }
    if (stage != kAlone) {
      launch.writes(counts.view())
          .writes(list.view())
          .writes(sums.view())
          .writes(part_sizes.view());
      for (const int64_t value : {longest, most_parts, most_slots, groups})
        launch.push(static_cast<uint32_t>(value));
    }
    launch.computes(stage == kTotals ? most_slots : tokens.numel(), static_cast<double>(columns))
        .dispatch(groups);
  };
  fill(counts.view(), 0);
  run(may_be_long ? kLists : kAlone,
      divide_up(results.pooled.sizes[0] * vectors * members, gpu::kDefaultWorkgroupSize));
  if (!may_be_long) return;
  const int64_t items = most_parts * divide_up(vectors, lanes);
  // Each workgroup takes turns through the list, but not for so long as to trip a watchdog.
  constexpr int64_t kMostTurns = 64;
  const int64_t groups = std::clamp(kGroupsPerCore * device.capabilities().core_count,
                                    divide_up(items, kMostTurns), items);
  run(kParts, groups);
  if (tokens.numel() > kShortestPart) run(kTotals, groups);
}

}  // namespace hekla::kernels
