#include "kernels/gemm/gemm.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "gpu/launch.h"
#include "kernels/gemm/matrix_shape.h"
#include "kernels/gemm/plan.h"
#include "kernels/gemm/result.h"

namespace hekla::kernels {
namespace {

// Rows of tiles that run together: more share the right factor, fewer the left.
constexpr int64_t kMostBandRows = 12;

// How a kernel loads one factor.
struct Loading {
  bool along_depth;
  int lanes;
};

// A contraction and the split of its depth, from the choice of a kernel until its result is stored.
class Work {
 public:
  // Each split but the last has a multiple of `step` of the depth.
  Work(gpu::Device& device, const Contraction& whole, int64_t splits, int64_t step)
      : device_(device),
        whole_(whole),
        depth_per_split_(round_up(std::max<int64_t>(divide_up(whole.depth(), splits), 1), step)),
        splits_(std::max<int64_t>(divide_up(whole.depth(), depth_per_split_), 1)),
        partials_(device, value_type(whole.result.dtype),
                  {splits_ > 1 ? splits_ : 0, whole.batch(), whole.rows(), whole.columns()}),
        width_(largest_index()) {}

  [[nodiscard]] int64_t layers() const { return splits_ * whole_.batch(); }
  [[nodiscard]] IndexWidth width() const { return width_; }

  // Fills all of problem.glsl's parameters but the grid's.
  void describe(gpu::Launch& launch, std::array<Loading, 2> loadings, int most_lanes) const {
    const std::array factors{whole_.left, whole_.right.transposed()};
    const bool is_batched = whole_.batch() > 1;
    width_.define(launch);
    launch.define("FACTOR", glsl_name(whole_.left.dtype))
        .define("SPLIT", splits_ > 1)
        .define("BATCHED", is_batched)
        .reads(whole_.left.range)
        .reads(whole_.right.range)
        .computes(2.0 * static_cast<double>(whole_.batch() * whole_.rows() * whole_.columns()) *
                  static_cast<double>(whole_.depth()));
    if (splits_ == 1) {
      describe_result(launch, width_, whole_, most_lanes);
    } else {
      const Matrices partials(partials_.view(), {layers(), whole_.rows() * whole_.columns()},
                              {whole_.rows(), whole_.columns()}, {whole_.columns(), 1});
      describe_result(launch, width_, {partials, whole_.left, whole_.right}, most_lanes);
    }
    push(launch, {whole_.rows(), whole_.columns(), whole_.depth()});
    if (splits_ > 1) push(launch, {depth_per_split_});
    if (is_batched) {
      push(launch, {whole_.batch()});
      for (const Matrices& factor : factors) factor.batch.push(launch, width_);
    }
    for (int side = 0; side < 2; ++side)
      describe_factor(launch, side, factors[side], loadings[side]);
  }

  void run(gpu::Launch& launch, int64_t groups) const {
    if (splits_ == 1) {
      dispatch_result(launch, groups, whole_);
      return;
    }
    launch.dispatch(groups);
    finish_split(device_, width_, whole_, partials_.view());
  }

 private:
  void push(gpu::Launch& launch, std::initializer_list<int64_t> values) const {
    for (const int64_t value : values) width_.push(launch, value);
  }

  void describe_factor(gpu::Launch& launch, int side, const Matrices& factor,
                       Loading loading) const {
    const Guard& guard = factor.guard;
    launch.define("BATCH_RANK", factor.batch.rank(), side)
        .define("LINE_RANK", factor.rows.rank(), side)
        .define("DEPTH_RANK", factor.columns.rank(), side)
        .define("GUARDED", guard.is_used(), side)
        .define("ALONG_DEPTH", loading.along_depth, side)
        .define("LANES", loading.lanes, side)
        .define("RAGGED", loading.along_depth && whole_.depth() % loading.lanes != 0, side);
    factor.rows.push(launch, width_, guard.is_used());
    factor.columns.push(launch, width_, guard.is_used());
    if (guard.is_used()) guard.push(launch, width_);
  }

  [[nodiscard]] int64_t largest_index() const {
    int64_t largest =
        std::max(splits_ * depth_per_split_, layers() * whole_.rows() * whole_.columns());
    const auto cover = [&](const Matrices& matrices) {
      const auto bytes = static_cast<int64_t>(matrices.range.end - matrices.range.begin);
      largest = std::max(largest, bytes / size_of(matrices.dtype));
      if (matrices.guard.is_wide()) largest = std::max(largest, int64_t{1} << 32);
    };
    cover(whole_.result);
    cover(whole_.left);
    cover(whole_.right);
    if (whole_.addend) cover(*whole_.addend);
    return largest;
  }

  gpu::Device& device_;
  const Contraction& whole_;
  int64_t depth_per_split_;
  int64_t splits_;
  Temporary partials_;
  IndexWidth width_;
};

void run_tiles(gpu::Device& device, const Contraction& whole, Method method, const TilePlan& plan) {
  const gpu::Capabilities& capabilities = device.capabilities();
  const DType dtype = whole.left.dtype;
  const auto& [tile, splits] = plan;
  const Work work(device, whole, splits, tile.depth);

  const bool on_units = method == Method::MatrixUnits;
  gpu::Launch launch(device,
                     on_units ? "kernels/gemm/matrix_units.glsl" : "kernels/gemm/registers.glsl",
                     tile.parts() * (on_units ? capabilities.subgroup_size : 1));
  launch.define("TILE", tile.rows, 0)
      .define("TILE", tile.columns, 1)
      .define("TILE_DEPTH", tile.depth)
      .define("PART_ROWS", tile.part_rows)
      .define("PART_COLUMNS", tile.part_columns)
      .define("STAGES", tile.stages);
  const int chunk = std::min(16 / static_cast<int>(size_of(dtype)), on_units ? 8 : 4);
  launch.define("CHUNK", chunk);
  if (on_units) {
    define_matrix_shape(launch, dtype == DType::Float32 ? DType::BFloat16 : dtype);
    const Matrices& result = whole.result;
    launch.define("STORES_DOWN", splits == 1 && result.columns.rank() > 1 &&
                                     result.rows.pitch() == result.columns.innermost().size);
  } else {
    const bool is_emulated = dtype == DType::Float64 && !capabilities.float64;
    launch.define("UNROLLS", !capabilities.needs_small_tiles && !is_emulated);
  }
  work.describe(launch,
                {Loading{whole.left.is_row_major(), whole.left.lanes(chunk)},
                 Loading{!whole.right.is_row_major(), whole.right.lanes(chunk)}},
                chunk);

  const int64_t row_tiles = divide_up(whole.rows(), tile.rows);
  const int64_t column_tiles = divide_up(whole.columns(), tile.columns);
  const int64_t bands = divide_up(row_tiles, kMostBandRows);
  const int64_t band_rows = divide_up(row_tiles, bands);
  for (const int64_t count : {band_rows, column_tiles, bands}) {
    launch.push(static_cast<uint32_t>(count));
  }
  work.run(launch, band_rows * column_tiles * bands * work.layers());
}

void contract_in_tiles(gpu::Device& device, const Contraction& whole, Method method) {
  const DType dtype = whole.left.dtype;
  const ProductShape shape{whole.batch(), whole.rows(), whole.columns(), whole.depth(),
                           whole.result.row_lanes(8)};
  const gpu::Estimates estimates = estimate_plans(device.capabilities(), method, dtype, shape);
  const auto run = [&](int choice) {
    run_tiles(device, whole, method, plan_of(choice, device.capabilities(), method, dtype, shape));
  };
  if (whole.addend && whole.addend->range.overlaps(whole.result.range)) {
    run(gpu::cheapest(estimates).choice);  // A trial would change the addend.
    return;
  }
  gpu::TuningKey key(gpu::TuningKey::Work::Contraction);
  key.add({static_cast<int64_t>(method), static_cast<int64_t>(dtype)})
      .add_sizes({shape.batch, shape.rows, shape.columns, shape.depth});
  for (const Matrices* matrices : {&whole.left, &whole.right, &whole.result}) {
    key.add({matrices->is_row_major(), matrices->lanes(8), matrices->guard.is_used()});
  }
  device.tuner().run_best(estimates, key, run);
}

// `whole` has no more rows than columns, so the right factor is the one whose loads count.
void contract_narrowly(gpu::Device& device, const Contraction& whole) {
  constexpr int kWorkgroupSize = gpu::kDefaultWorkgroupSize;
  constexpr int kRepeat = 4;  // Results that share each load of the left factor.
  constexpr int64_t kThreadsPerCore = 1024;
  constexpr int64_t kFewestSteps = 4;  // For a thread of a team.
  constexpr int64_t kFewestSplitSteps = 16;
  constexpr int64_t kMostSteps = 4096;  // Bounds the growth of rounding errors.
  constexpr int64_t kFewestSharedDepth = 64;

  const gpu::Capabilities& capabilities = device.capabilities();
  const Matrices& right = whole.right;
  const int64_t depth = whole.depth();
  const int64_t wanted_threads = capabilities.core_count * kThreadsPerCore;
  const int64_t pitch = std::min(right.rows.pitch(), right.columns.pitch());
  const bool is_batch_first = right.batch.pitch() < pitch;
  const bool is_shared =
      !is_batch_first && right.rows.pitch() == pitch && depth >= kFewestSharedDepth;

  int lanes = 1;
  int64_t team = 1;
  const int repeat = whole.columns() >= 2 * kRepeat ? kRepeat : 1;
  const int64_t slots = divide_up(whole.columns(), repeat);
  const int64_t teams = whole.batch() * whole.rows() * slots;
  if (is_shared) {
    lanes = right.transposed().row_lanes(16 / static_cast<int>(size_of(right.dtype)));
    lanes = whole.left.row_lanes(lanes);
    const int64_t packets = divide_up(depth, lanes);
    team = packets < 32 ? 8 : 32;
    if (packets >= kWorkgroupSize * kFewestSteps / 2 && teams * team < wanted_threads) {
      team = kWorkgroupSize;
    }
  }
  const int64_t steps = divide_up(depth, team * lanes);
  const int64_t splits =
      std::max({std::min(wanted_threads / (teams * team), steps / kFewestSplitSteps),
                divide_up(steps, kMostSteps), int64_t{1}});
  const Work work(device, whole, splits, team * lanes);

  gpu::Launch launch(device, "kernels/gemm/gemv.glsl");
  launch.define("TEAM", team).define("REPEAT", repeat).define("BATCH_FIRST", is_batch_first);
  work.describe(launch, {Loading{true, lanes}, Loading{true, lanes}}, 1);
  const int64_t all_teams = work.layers() * whole.rows() * slots;
  work.width().push(launch, all_teams);
  for (const int64_t count : {slots, whole.rows(), whole.batch()}) {
    work.width().push_divisor(launch, count);
  }
  work.run(launch, divide_up(all_teams * team, kWorkgroupSize));
}

}  // namespace

Matrices Matrices::transposed() const {
  Matrices result = *this;
  std::swap(result.rows, result.columns);
  return result;
}

int Matrices::row_lanes(int most) const {
  const Axis::Dimension inner = columns.innermost();
  if (inner.stride != 1 || inner.guard_step != 0) return 1;
  const uint64_t bits = range.origin / size_of(dtype) | rows.alignment_bits(false) |
                        columns.alignment_bits(true) | batch.alignment_bits(false) |
                        static_cast<uint64_t>(guard.offset | most);
  return 1 << std::countr_zero(bits);
}

int Matrices::lanes(int most) const {
  return is_row_major() ? row_lanes(most) : transposed().row_lanes(most);
}

Contraction Contraction::transposed() const {
  Contraction flipped{
      result.transposed(), right.transposed(), left.transposed(), std::nullopt, alpha, beta};
  if (addend) flipped.addend = addend->transposed();
  return flipped;
}

void contract(gpu::Device& device, const Contraction& contraction, Precision precision) {
  const int64_t rows = contraction.rows();
  const int64_t columns = contraction.columns();
  if (contraction.batch() * rows * columns == 0) return;
  const Method method =
      choose_method(device.capabilities(), contraction.left.dtype, precision, rows, columns);
  if (method == Method::Narrow) {
    contract_narrowly(device, rows <= columns ? contraction : contraction.transposed());
  } else {
    // The kernels store packets along a row.
    contract_in_tiles(
        device, contraction.result.is_row_major() ? contraction : contraction.transposed(), method);
  }
}

bool uses_matrix_units(const gpu::Device& device, DType dtype, Precision precision, int64_t rows,
                       int64_t columns) {
  return choose_method(device.capabilities(), dtype, precision, rows, columns) ==
         Method::MatrixUnits;
}

}  // namespace hekla::kernels
