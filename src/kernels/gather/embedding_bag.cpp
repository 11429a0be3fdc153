#include "kernels/gather/embedding_bag.h"

#include <algorithm>

#include "gpu/launch.h"

namespace hekla::kernels {
namespace {

// With rows of at most this many vectors and bags of at least as many tokens as a team has members,
// neighbours that read neighbouring tokens gain more than they lose by adding up their sums.
constexpr int64_t kMostVectorsForTeams = 2;
constexpr int kTeam = 16;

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

  gpu::Launch launch(results.pooled.device(), "kernels/gather/embedding_bag.glsl");
  launch.define("MODE", static_cast<int>(mode))
      .define("ELEMENT", glsl_name(table.dtype))
      .define("TOKEN", glsl_name(tokens.dtype))
      .define("VECTOR_WIDTH", vector_width)
      .define("TEAM", members);
  launch.writes(results.pooled)
      .writes(results.owners)
      .writes(results.sizes)
      .writes(results.winners);
  launch.reads(table).reads(tokens).reads(starts).reads(factors ? *factors : gpu::Range{});
  for (const int64_t value :
       {results.pooled.sizes[0], starts.numel(), columns / vector_width, tokens.numel(),
        table.sizes[0], table.strides[0], table.strides[1], padding_row}) {
    launch.push(value);
  }
  launch.computes(static_cast<double>(tokens.numel() * columns))
      .dispatch(
          divide_up(results.pooled.numel() / vector_width * members, gpu::kDefaultWorkgroupSize));
}

}  // namespace hekla::kernels
