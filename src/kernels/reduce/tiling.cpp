#include "kernels/reduce/tiling.h"

#include <algorithm>
#include <bit>

#include "gpu/launch.h"
#include "kernels/core/view.h"

namespace hekla::kernels {
namespace {

// Long slices that are read twice get large workgroups: fewer slices are then in progress at once,
// and the second reading finds more of them in the cache.
constexpr int kLargeWorkgroup = 512;
// Neighbouring threads that read one stretch of memory. More coalesce better; fewer leave more of
// the workgroup to share a slice.
constexpr int64_t kMostCoalesced = 32;
constexpr int64_t kFewestCoalesced = 8;
// With fewer threads for each core, too few loads are in flight and slices are split into parts.
constexpr int64_t kFewestThreadsPerCore = 768;
constexpr int64_t kSplitThreadsPerCore = 2048;
// A trip is one round of loads. Splitting costs a launch, which takes about as long as this many.
constexpr int64_t kMostUnsplitTrips = 6;
constexpr int64_t kFewestTripsPerPart = 2;
// Rounding errors grow with the number of trips that one thread adds up.
constexpr int64_t kMostTrips = 256;
// state_template.glsl loads this many states at once.
constexpr int64_t kStatesPerTrip = 4;

int bits_of(int64_t power) { return std::countr_zero(static_cast<uint64_t>(power)); }

// The fewest teams that a tile needs for its loads to coalesce.
int64_t fewest_teams(int64_t adjacent_vectors, int64_t vectors) {
  int64_t teams = std::min(power_above(adjacent_vectors), kMostCoalesced);
  while (teams > kFewestCoalesced && round_up(vectors, teams) > vectors + vectors / 8) teams /= 2;
  return teams;
}

}  // namespace

Tiling choose_tiling(const Workload& work, const gpu::Capabilities& device) {
  const bool is_across = work.adjacent_slices > 1;
  const int columns = is_across ? work.vector_width : 1;
  const int64_t teams = work.slices / columns;
  const int64_t per_trip = int64_t{work.slots} * work.vector_width / columns;
  const int64_t loads = std::max<int64_t>(divide_up(work.length, per_trip), 1);

  int workgroup = gpu::kDefaultWorkgroupSize;
  if (work.gathers && work.rewrites && !is_across && loads > 2 * int64_t{kLargeWorkgroup}) {
    workgroup = std::min(kLargeWorkgroup, device.max_workgroup_size);
  }
  int64_t team =
      std::min(power_above(loads), workgroup / fewest_teams(work.adjacent_slices / columns, teams));
  // A smaller team merges less often. One that rewrites would rather hold its slice in registers.
  const int64_t full = device.core_count *
                       (work.is_heavy && is_across ? kFewestThreadsPerCore : kSplitThreadsPerCore);
  while (!work.rewrites && team > (is_across ? 1 : kMostCoalesced) && teams * team >= 4 * full) {
    team /= 2;
  }

  const int64_t tiles = divide_up(teams, workgroup / team);
  const int64_t threads = tiles * workgroup;
  const int64_t trips = divide_up(loads, team);
  int64_t part_trips = std::min(trips, kMostTrips);
  if (!work.gathers) {
    part_trips = std::clamp<int64_t>(threads * trips / full, 1, std::min<int64_t>(trips, columns));
  } else if (threads < device.core_count * kFewestThreadsPerCore && trips > kMostUnsplitTrips) {
    part_trips = std::clamp(divide_up(trips, full / threads + 1), kFewestTripsPerPart, kMostTrips);
  }
  return {.workgroup_size = workgroup,
          .vector_width = work.vector_width,
          .columns = columns,
          .slots = work.slots,
          .team_shift = is_across ? bits_of(workgroup / team) : 0,
          .team_bits = bits_of(team),
          .tiles = tiles,
          .parts = divide_up(trips, part_trips),
          .part_length = part_trips * team * per_trip};
}

Tiling tiling_for_states(int64_t slices, int64_t parts) {
  constexpr int kWorkgroup = gpu::kDefaultWorkgroupSize;
  const int64_t team = std::min<int64_t>(power_above(divide_up(parts, kStatesPerTrip)), kWorkgroup);
  return {.workgroup_size = kWorkgroup,
          .vector_width = 1,
          .columns = 1,
          .slots = 1,
          .team_shift = 0,
          .team_bits = bits_of(team),
          .tiles = divide_up(slices, kWorkgroup / team),
          .parts = 1,
          .part_length = 0};
}

bool merges_while_rewriting(const Tiling& tiling) {
  const int64_t readers = tiling.team_shift > 0 ? 2 : int64_t{1} << tiling.team_bits;
  return tiling.parts <= readers * kStatesPerTrip;
}

}  // namespace hekla::kernels
