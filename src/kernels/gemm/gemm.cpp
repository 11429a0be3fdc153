#include "kernels/gemm/gemm.h"

#include <algorithm>
#include <array>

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
  bool along_k;
  int vector_width;
};

// A gemm and the split of its K, from the choice of a kernel until its result is stored.
class Work {
 public:
  // Each split but the last has a multiple of `step` of K.
  Work(gpu::Device& device, const Gemm& whole, int64_t splits, int64_t step)
      : device_(device),
        whole_(whole),
        k_per_split_(round_up(std::max<int64_t>(divide_up(whole.k(), splits), 1), step)),
        splits_(std::max<int64_t>(divide_up(whole.k(), k_per_split_), 1)),
        partials_(device, value_type(whole.result.dtype),
                  {splits_ > 1 ? splits_ : 0, whole.batch(), whole.m(), whole.n()}),
        width_(largest_index()) {}

  [[nodiscard]] int64_t layers() const { return splits_ * whole_.batch(); }
  [[nodiscard]] IndexWidth width() const { return width_; }

  // Fills all of problem.glsl's parameters but the grid's.
  void describe(gpu::Launch& launch, std::array<Loading, 2> loadings, int widest) const {
    const std::array factors{whole_.left, whole_.right.transposed()};
    const bool is_batched = whole_.batch() > 1;
    width_.define(launch);
    launch.define("FACTOR", glsl_name(whole_.left.dtype))
        .define("SPLIT_K", splits_ > 1)
        .define("BATCHED", is_batched)
        .reads(whole_.left.range)
        .reads(whole_.right.range)
        .computes(2.0 * static_cast<double>(whole_.batch() * whole_.m() * whole_.n()) *
                  static_cast<double>(whole_.k()));
    if (splits_ == 1) {
      describe_result(launch, width_, whole_, widest);
    } else {
      const Matrices partials(partials_.view(), {layers(), whole_.m() * whole_.n()},
                              {whole_.m(), whole_.n()}, {whole_.n(), 1});
      describe_result(launch, width_, {partials, whole_.left, whole_.right}, widest);
    }
    push(launch, {whole_.m(), whole_.n(), whole_.k()});
    if (splits_ > 1) push(launch, {k_per_split_});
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
    reduce_split_k(device_, width_, whole_, partials_.view());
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
        .define("K_RANK", factor.columns.rank(), side)
        .define("GUARDED", guard.is_used(), side)
        .define("ALONG_K", loading.along_k, side)
        .define("VECTOR_WIDTH", loading.vector_width, side)
        .define("RAGGED", loading.along_k && whole_.k() % loading.vector_width != 0, side);
    factor.rows.push(launch, width_, guard.is_used());
    factor.columns.push(launch, width_, guard.is_used());
    if (guard.is_used()) guard.push(launch, width_);
  }

  [[nodiscard]] int64_t largest_index() const {
    int64_t largest = std::max(splits_ * k_per_split_, layers() * whole_.m() * whole_.n());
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
  const Gemm& whole_;
  int64_t k_per_split_;
  int64_t splits_;
  Temporary partials_;
  IndexWidth width_;
};

void run_tiles(gpu::Device& device, const Gemm& whole, Method method, const TilePlan& plan) {
  const gpu::Capabilities& capabilities = device.capabilities();
  const DType dtype = whole.left.dtype;
  const auto& [tile, splits] = plan;
  const Work work(device, whole, splits, tile.k);

  const bool on_units = method == Method::MatrixUnits;
  gpu::Launch launch(device,
                     on_units ? "kernels/gemm/matrix_units.glsl" : "kernels/gemm/registers.glsl",
                     tile.parts() * (on_units ? capabilities.subgroup_size : 1));
  launch.define("TILE", tile.m, 0)
      .define("TILE", tile.n, 1)
      .define("TILE_K", tile.k)
      .define("PART_M", tile.part_m)
      .define("PART_N", tile.part_n)
      .define("STAGES", tile.stages);
  const int chunk = std::min(widest_vector(dtype), on_units ? 8 : 4);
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
                {Loading{whole.left.is_row_major(), whole.left.vector_width(chunk)},
                 Loading{!whole.right.is_row_major(), whole.right.vector_width(chunk)}},
                chunk);

  const int64_t row_tiles = divide_up(whole.m(), tile.m);
  const int64_t column_tiles = divide_up(whole.n(), tile.n);
  const int64_t bands = divide_up(row_tiles, kMostBandRows);
  const int64_t band_rows = divide_up(row_tiles, bands);
  for (const int64_t count : {band_rows, column_tiles, bands}) {
    launch.push(static_cast<uint32_t>(count));
  }
  work.run(launch, band_rows * column_tiles * bands * work.layers());
}

// The tiled kernels store vectors along a row.
GemmShape tiled_shape(const Matrices& given, int64_t k) {
  const Matrices result = given.is_row_major() ? given : given.transposed();
  return {result.batch.size(), result.rows.size(), result.columns.size(), k,
          result.row_vector_width(kHalfVectorWidth)};
}

void run_plan(gpu::Device& device, const Gemm& whole, Method method, int choice) {
  run_tiles(device, whole.result.is_row_major() ? whole : whole.transposed(), method,
            plan_of(choice, device.capabilities(), method, whole.left.dtype,
                    tiled_shape(whole.result, whole.k())));
}

void run_best_plan(gpu::Device& device, const Gemm& whole, Method method) {
  const DType dtype = whole.left.dtype;
  const GemmShape shape = tiled_shape(whole.result, whole.k());
  const gpu::Estimates estimates = estimate_plans(device.capabilities(), method, dtype, shape);
  const auto run = [&](int choice) { run_plan(device, whole, method, choice); };
  if (whole.addend && whole.addend->range.overlaps(whole.result.range)) {
    run(gpu::cheapest(estimates).choice);  // A trial would change the addend.
    return;
  }
  gpu::TuningKey key(gpu::TuningKey::Work::Gemm);
  key.add({static_cast<int64_t>(method), static_cast<int64_t>(dtype)})
      .add_sizes({shape.batch, shape.m, shape.n, shape.k});
  for (const Matrices* matrices : {&whole.left, &whole.right, &whole.result}) {
    key.add({matrices->is_row_major(), matrices->vector_width(kHalfVectorWidth),
             matrices->guard.is_used()});
  }
  device.tuner().run_best(estimates, key, run);
}

// `whole` has no more rows than columns, so the right factor is the one whose loads count.
void run_gemv(gpu::Device& device, const Gemm& whole) {
  constexpr int kWorkgroupSize = gpu::kDefaultWorkgroupSize;
  constexpr int kRepeat = 4;  // Results that share each load of the left factor.
  constexpr int64_t kThreadsPerCore = 1024;
  constexpr int64_t kFewestSteps = 4;  // For a thread of a team.
  constexpr int64_t kFewestSplitSteps = 16;
  constexpr int64_t kMostSteps = 4096;  // Bounds the growth of rounding errors.
  constexpr int64_t kFewestSharedK = 64;

  const gpu::Capabilities& capabilities = device.capabilities();
  const Matrices& right = whole.right;
  const int64_t k = whole.k();
  const int64_t wanted_threads = capabilities.core_count * kThreadsPerCore;
  const int64_t pitch = std::min(right.rows.pitch(), right.columns.pitch());
  const bool is_batch_first = right.batch.pitch() < pitch;
  const bool is_shared = !is_batch_first && right.rows.pitch() == pitch && k >= kFewestSharedK;

  int vector_width = 1;
  int64_t team = 1;
  const int repeat = whole.n() >= 2 * kRepeat ? kRepeat : 1;
  const int64_t slots = divide_up(whole.n(), repeat);
  const int64_t teams = whole.batch() * whole.m() * slots;
  if (is_shared) {
    vector_width = right.transposed().row_vector_width(widest_vector(right.dtype));
    vector_width = whole.left.row_vector_width(vector_width);
    const int64_t vectors = divide_up(k, vector_width);
    team = vectors < 32 ? 8 : 32;
    if (vectors >= kWorkgroupSize * kFewestSteps / 2 && teams * team < wanted_threads) {
      team = kWorkgroupSize;
    }
  }
  const int64_t steps = divide_up(k, team * vector_width);
  const int64_t splits =
      std::max({std::min(wanted_threads / (teams * team), steps / kFewestSplitSteps),
                divide_up(steps, kMostSteps), int64_t{1}});
  const Work work(device, whole, splits, team * vector_width);

  gpu::Launch launch(device, "kernels/gemm/gemv.glsl");
  launch.define("TEAM", team).define("REPEAT", repeat).define("BATCH_FIRST", is_batch_first);
  work.describe(launch, {Loading{true, vector_width}, Loading{true, vector_width}}, 1);
  const int64_t all_teams = work.layers() * whole.m() * slots;
  work.width().push(launch, all_teams);
  for (const int64_t count : {slots, whole.m(), whole.batch()}) {
    work.width().push_divisor(launch, count);
  }
  work.run(launch, divide_up(all_teams * team, kWorkgroupSize));
}

}  // namespace

void gemm(gpu::Device& device, const Gemm& problem, Precision precision) {
  const int64_t m = problem.m();
  const int64_t n = problem.n();
  if (problem.batch() * m * n == 0) return;
  const Method method = choose_method(device.capabilities(), problem.left.dtype, precision, m, n);
  if (method == Method::Gemv) {
    run_gemv(device, m <= n ? problem : problem.transposed());
  } else {
    run_best_plan(device, problem, method);
  }
}

gpu::Estimates estimate_on_matrix_units(const gpu::Device& device, const Matrices& result,
                                        int64_t k) {
  return estimate_plans(device.capabilities(), Method::MatrixUnits, result.dtype,
                        tiled_shape(result, k));
}

void gemm_on_matrix_units(gpu::Device& device, const Gemm& problem, int plan) {
  run_plan(device, problem, Method::MatrixUnits, plan);
}

bool uses_matrix_units(const gpu::Device& device, DType dtype, Precision precision, int64_t m,
                       int64_t n) {
  return choose_method(device.capabilities(), dtype, precision, m, n) == Method::MatrixUnits;
}

}  // namespace hekla::kernels
