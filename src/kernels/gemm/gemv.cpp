#include "kernels/gemm/gemv.h"

#include <algorithm>
#include <utility>

#include "kernels/gemm/work.h"

namespace hekla::kernels {
namespace {

// With fewer, a team's sum over its lanes costs more than its loads.
constexpr int64_t kFewestSharedK = 64;
// Enough loads in flight to fill the memory's pipeline.
constexpr int64_t kThreadsPerCore = 1024;
// A split costs a launch, so it must leave a thread this many steps.
constexpr int64_t kFewestSplitSteps = 16;
constexpr int64_t kMostSteps = 4096;  // Bounds the growth of rounding errors.

// See gemv.glsl.
struct Layout {
  int rows = 1;
  int columns = 1;
  int neighbours = 1;
  int team = 1;
  int span = 1;
  bool is_batch_first = false;
  std::array<Loading, 2> loadings{{{true, 1}, {true, 1}}};
};

// How the right factor is best loaded. A span of 1 means that it has no vectors to offer.
Layout layout_of_loads(const Gemm& problem) {
  const Matrices& right = problem.right;
  const int widest = widest_vector(problem.left.dtype);
  const int64_t pitch = std::min(right.rows.pitch(), right.columns.pitch());
  Layout layout;
  layout.is_batch_first =
      right.batch.pitch() < pitch && problem.groups == nullptr && problem.packed == nullptr;
  if (problem.packed != nullptr) {
    layout.span = problem.packed->run_length();
    layout.loadings[0] = loading_of(problem, 0, true, std::min(widest, layout.span));
  } else if (layout.is_batch_first || problem.k() < kFewestSharedK) {
    return layout;
  } else if (right.rows.pitch() == pitch) {
    layout.loadings.fill(
        loading_of(problem, 0, true, loading_of(problem, 1, true, widest).vector_width));
    layout.span = layout.loadings[0].vector_width;
  } else {
    constexpr int kMostLoads = 4;
    layout.loadings = {loading_of(problem, 0, true, std::min(widest, kMostLoads)),
                       loading_of(problem, 1, false, widest)};
    layout.span = layout.loadings[0].vector_width;
  }
  return layout;
}

int64_t team_count(const Gemm& problem, const Layout& layout) {
  return (problem.groups_rows() ? 1 : problem.batch()) * divide_up(problem.m(), layout.rows) *
         divide_up(problem.n(), layout.columns);
}

int at_most(int64_t value, int limit) { return static_cast<int>(std::min<int64_t>(value, limit)); }

Layout layout_of(const gpu::Capabilities& device, const Gemm& problem) {
  constexpr int kUsualColumns = 4;       // They share each load of the left factor.
  constexpr int kNeighboursAcross = 8;   // Their vectors fill a line of the cache.
  constexpr int kNeighboursForRows = 4;  // They share the loads of several rows.
  Layout layout = layout_of_loads(problem);
  const bool is_across = !layout.loadings[1].along_k;
  const PackedWeights* packed = problem.packed;
  const bool shares_k = !layout.is_batch_first && problem.k() >= kFewestSharedK;
  // The sums may take a quarter of the registers. A software driver compiles long kernels slowly.
  const int most_sums =
      device.needs_small_tiles
          ? 8
          : device.registers / static_cast<int>(size_of(value_type(problem.result.dtype)));
  if (shares_k && !problem.groups_rows())
    layout.rows = at_most(power_above(problem.m()), most_sums / kUsualColumns);
  if (is_across) {
    layout.columns = std::min(layout.loadings[1].vector_width, most_sums / layout.rows);
    layout.loadings[1].vector_width = layout.columns;
  } else if (problem.n() >= int64_t{2} * kUsualColumns) {
    // A run of packed weights takes more registers.
    layout.columns = packed != nullptr ? kUsualColumns / 2 : kUsualColumns;
  }
  if (!shares_k) return layout;

  int neighbours = is_across ? kNeighboursAcross : 1;
  if (packed != nullptr) neighbours = layout.rows > 2 ? kNeighboursForRows : packed->neighbours;
  layout.neighbours = at_most(power_below(problem.n() / layout.columns),
                              std::min(neighbours, std::max(device.subgroup_size / 4, 1)));
  // With several rows a thread has more registers, and a team more sums to add up.
  const int64_t wanted = device.core_count * kThreadsPerCore * (layout.rows > 1 ? 1 : 2);
  const int64_t team = std::max<int64_t>(power_below(wanted / team_count(problem, layout)),
                                         device.subgroup_size / layout.neighbours);
  layout.team = at_most(std::min(team, power_below(divide_up(problem.k(), layout.span))),
                        gpu::kDefaultWorkgroupSize / layout.neighbours);
  return layout;
}

}  // namespace

bool suits_gemv(const Gemm& problem, Method method) {
  constexpr int64_t kFewestColumns = 64;
  constexpr int64_t kMostRows = 16;
  constexpr int64_t kMostRowsBesideMatrixUnits = 4;
  // Each row of a group reads the group's matrix, while a tile would be nearly empty.
  constexpr int64_t kMostRowsPerGroup = 2;
  if (problem.packed_along_outputs) return false;
  if (method == Method::Gemv) return true;
  if (problem.groups != nullptr)
    return problem.groups_rows() && problem.m() <= kMostRowsPerGroup * problem.batch();
  if (problem.m() > (method == Method::MatrixUnits ? kMostRowsBesideMatrixUnits : kMostRows) ||
      problem.n() < kFewestColumns || problem.right.guard.is_used())
    return false;
  const Layout layout = layout_of_loads(problem);
  return layout.span > 1 && (problem.packed != nullptr || layout.loadings[1].vector_width > 1);
}

void gemv(gpu::Device& device, const Gemm& problem) {
  const gpu::Capabilities& capabilities = device.capabilities();
  const Layout layout = layout_of(capabilities, problem);
  const int64_t teams = team_count(problem, layout);
  const int64_t step = int64_t{layout.team} * layout.span;
  const int64_t steps = divide_up(problem.k(), step);
  const int64_t wanted = capabilities.core_count * kThreadsPerCore;
  const int64_t splits =
      std::max({std::min(wanted / (2 * teams * layout.team), steps / kFewestSplitSteps),
                divide_up(steps, kMostSteps), int64_t{1}});
  const GemmWork work(device, problem, splits, step);

  // Small workgroups spread a small product over more cores.
  const int threads = std::max(layout.team * layout.neighbours, gpu::kDefaultWorkgroupSize / 2);
  gpu::Launch launch(device, "kernels/gemm/gemv.glsl", threads);
  launch.define("ROWS", layout.rows)
      .define("COLUMNS", layout.columns)
      .define("NEIGHBOURS", layout.neighbours)
      .define("TEAM", layout.team)
      .define("BATCH_FIRST", layout.is_batch_first);
  work.describe(launch, layout.loadings, 1);
  const int64_t slots = divide_up(problem.n(), layout.columns);
  const int64_t row_blocks = divide_up(problem.m(), layout.rows);
  const int64_t all_teams = work.layers() * row_blocks * slots;
  work.width().push(launch, all_teams);
  for (const int64_t count : {slots, row_blocks, problem.batch()})
    work.width().push_divisor(launch, count);
  // Computing the right factor in its loads pays only if each element is loaded once.
  const gpu::Range& right = problem.right.range;
  const bool is_streamed =
      problem.packed == nullptr && problem.groups == nullptr && row_blocks == 1 &&
      !problem.right.guard.is_used() && right.origin == right.begin &&
      std::cmp_equal(right.end - right.begin,
                     problem.batch() * problem.k() * problem.n() * size_of(problem.right.dtype));
  const fusion::Streamed weight{right, layout.loadings[1].vector_width};
  work.run(launch, divide_up(all_teams * layout.team, threads), {&weight, is_streamed ? 1u : 0u});
}

}  // namespace hekla::kernels
