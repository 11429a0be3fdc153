#include "kernels/gemm/gemm.h"

#include <algorithm>
#include <array>

#include "gpu/launch.h"
#include "kernels/gemm/gemv.h"
#include "kernels/gemm/matrix_shape.h"
#include "kernels/gemm/plan.h"
#include "kernels/gemm/work.h"

namespace hekla::kernels {
namespace {

// Rows of tiles that run together: more share the right factor, fewer the left.
constexpr int64_t kMostBandRows = 12;

void run_tiles(gpu::Device& device, const Gemm& whole, Method method, const TilePlan& plan) {
  const gpu::Capabilities& capabilities = device.capabilities();
  const DType dtype = whole.left.dtype;
  const auto& [tile, splits] = plan;
  const GemmWork work(device, whole, splits, tile.k);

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
    launch.define("UNROLLS", !capabilities.needs_small_tiles && !is_emulated)
        .define("PAIRS", keeps_pairs(capabilities, dtype, whole.packed != nullptr));
  }
  const bool is_right_along_k =
      whole.packed != nullptr ? !whole.packed_along_outputs : !whole.right.is_row_major();
  work.describe(launch,
                {loading_of(whole, 0, whole.left.is_row_major(), chunk),
                 loading_of(whole, 1, is_right_along_k, chunk)},
                chunk);

  // See choose_group in groups.glsl.
  const int64_t row_tiles =
      divide_up(whole.m(), tile.m) + (whole.groups_rows() ? whole.batch() + 1 : 0);
  const int64_t column_tiles = divide_up(whole.n(), tile.n);
  const int64_t bands = divide_up(row_tiles, kMostBandRows);
  const int64_t band_rows = divide_up(row_tiles, bands);
  for (const int64_t count : {band_rows, column_tiles, bands}) {
    launch.push(static_cast<uint32_t>(count));
  }
  work.run(launch, band_rows * column_tiles * bands * work.layers());
}

GemmShape shape_of(const Matrices& result, int64_t k) {
  return {result.batch.size(), result.rows.size(), result.columns.size(), k,
          result.row_vector_width(kHalfVectorWidth)};
}

// A grouped gemm is planned as a batch of equal groups.
GemmShape shape_of(const Gemm& whole) {
  GemmShape shape = shape_of(whole.result, whole.k());
  shape.is_packed = whole.packed != nullptr;
  if (whole.groups != nullptr) {
    int64_t& divided = whole.groups_rows() ? shape.m : shape.k;
    divided = divide_up(divided, shape.batch);
    shape.is_grouped = true;
  }
  return shape;
}

// The tiled kernels store vectors along a row.
Gemm along_rows(const Gemm& problem) {
  return problem.result.is_row_major() || !problem.can_be_transposed() ? problem
                                                                       : problem.transposed();
}

void run_plan(gpu::Device& device, const Gemm& whole, Method method, int choice) {
  run_tiles(device, whole, method,
            plan_of(choice, device.capabilities(), method, whole.left.dtype, shape_of(whole)));
}

void run_best_plan(gpu::Device& device, const Gemm& whole, Method method) {
  const DType dtype = whole.left.dtype;
  const GemmShape shape = shape_of(whole);
  const gpu::Estimates estimates = estimate_plans(device.capabilities(), method, dtype, shape);
  const auto run = [&](int choice) { run_plan(device, whole, method, choice); };
  if (whole.addend && whole.addend->range.overlaps(whole.result.range)) {
    run(gpu::cheapest(estimates).choice);  // A trial would change the addend.
    return;
  }
  gpu::TuningKey key(gpu::TuningKey::Work::Gemm);
  key.add({static_cast<int64_t>(method), static_cast<int64_t>(dtype), shape.is_packed,
           shape.is_grouped, whole.packed_along_outputs, whole.has_byte_quads})
      .add_sizes({shape.batch, shape.m, shape.n, shape.k});
  for (const Matrices* matrices : {&whole.left, &whole.right, &whole.result}) {
    key.add({matrices->is_row_major(), matrices->vector_width(kHalfVectorWidth),
             matrices->guard.is_used()});
  }
  device.tuner().run_best(estimates, key, run);
}

}  // namespace

void gemm(gpu::Device& device, const Gemm& problem, Precision precision) {
  if (problem.batch() * problem.m() * problem.n() == 0) return;
  Method method =
      choose_method(device.capabilities(), problem.left.dtype, precision, problem.m(), problem.n());
  const bool is_tall = problem.m() > problem.n() && problem.can_be_transposed();
  if (const Gemm& wide = is_tall ? problem.transposed() : problem; suits_gemv(wide, method)) {
    gemv(device, wide);
    return;
  }
  if (method == Method::Gemv) method = Method::Registers;
  run_best_plan(device, along_rows(problem), method);
}

gpu::Estimates estimate_on_matrix_units(const gpu::Device& device, const Matrices& result,
                                        int64_t k) {
  return estimate_plans(device.capabilities(), Method::MatrixUnits, result.dtype,
                        shape_of(result.is_row_major() ? result : result.transposed(), k));
}

void gemm_on_matrix_units(gpu::Device& device, const Gemm& problem, int plan) {
  run_plan(device, along_rows(problem), Method::MatrixUnits, plan);
}

bool uses_matrix_units(const gpu::Device& device, DType dtype, Precision precision, int64_t m,
                       int64_t n) {
  return choose_method(device.capabilities(), dtype, precision, m, n) == Method::MatrixUnits;
}

}  // namespace hekla::kernels
