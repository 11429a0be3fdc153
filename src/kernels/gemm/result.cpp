#include "kernels/gemm/result.h"

#include <algorithm>

#include "kernels/fusion/defer.h"

namespace hekla::kernels {
namespace {

bool is_constant_along_rows(const Matrices& matrices) {
  return matrices.columns.alignment_bits(false) == 0;
}

int result_width(const Gemm& problem, int most) {
  const auto limit = [&](const Matrices& matrices) {
    most = std::min(most, kVectorBytes / static_cast<int>(size_of(matrices.dtype)));
    most = matrices.row_vector_width(most);
  };
  while (problem.n() % most != 0) most /= 2;
  limit(problem.result);
  if (problem.addend && !is_constant_along_rows(*problem.addend)) {
    limit(*problem.addend);
  }
  return most;
}

void push_value(gpu::Launch& launch, DType dtype, Scalar value) {
  const uint64_t bits = value.bits(dtype);
  size_of(dtype) == 8 ? launch.push(bits) : launch.push(static_cast<uint32_t>(bits));
}

}  // namespace

void describe_result(gpu::Launch& launch, IndexWidth width, const Gemm& problem, int widest) {
  const Matrices& result = problem.result;
  const std::optional<Matrices>& addend = problem.addend;
  const int vector_width = result_width(problem, widest);
  const bool is_scaled = problem.alpha.real() != 1 || problem.beta.real() != 1;
  launch.define("RESULT", glsl_name(result.dtype))
      .define("RESULT_WIDTH", vector_width)
      .define("RESULT_BATCH_RANK", result.batch.rank())
      .define("RESULT_ROW_RANK", result.rows.rank())
      .define("RESULT_COLUMN_RANK", result.columns.rank())
      .define("SCALED", is_scaled)
      .writes(result.range);
  if (addend) {
    launch.define("ADDEND", glsl_name(addend->dtype))
        .define("ADDEND_WIDTH", is_constant_along_rows(*addend) ? 1 : vector_width)
        .define("ADDEND_BATCH_RANK", addend->batch.rank())
        .define("ADDEND_ROW_RANK", addend->rows.rank())
        .define("ADDEND_COLUMN_RANK", addend->columns.rank())
        .reads(addend->range);
  }
  for (int side = 0; side < 2; ++side) {
    if (const View* scales = problem.scales[side]) {
      launch.define("LINE_SCALE", glsl_name(scales->dtype), side).reads(*scales);
      for (const int64_t stride : scales->strides) width.push(launch, stride);
    }
  }
  if (is_scaled) {
    push_value(launch, result.dtype, problem.alpha);
    push_value(launch, result.dtype, problem.beta);
  }
  const auto push_layout = [&](const Matrices& matrices) {
    matrices.batch.push(launch, width);
    matrices.rows.push(launch, width);
    matrices.columns.push(launch, width);
  };
  push_layout(result);
  if (addend) push_layout(*addend);
  launch.align(8);
}

void dispatch_result(gpu::Launch& launch, int64_t groups, const Gemm& problem,
                     std::span<const fusion::Streamed> streamed) {
  const int64_t matrices = problem.groups_rows() ? 1 : problem.batch();
  fusion::dispatch_producer(launch, groups, problem.result.range, problem.result.dtype,
                            matrices * problem.m() * problem.n(),
                            static_cast<int>(launch.number("RESULT_WIDTH")),
                            /*takes_generated=*/true, streamed);
}

void reduce_split_k(gpu::Device& device, IndexWidth width, const Gemm& problem,
                    const View& partials) {
  // With many splits, several threads share each result so that the device has loads to overlap.
  constexpr int64_t kFewestSharedSplits = 16;
  constexpr int kTeam = 8;
  const int64_t splits = partials.sizes[0];
  const int64_t results = partials.strides[0];
  const int team = splits >= kFewestSharedSplits ? kTeam : 1;
  const int widest = kVectorBytes / static_cast<int>(size_of(partials.dtype));
  const int64_t vectors = results / result_width(problem, widest);

  gpu::Launch launch(device, "kernels/gemm/split_k.glsl");
  launch.define("PARTIAL", glsl_name(partials.dtype)).define("TEAM", team).reads(partials);
  width.define(launch);
  describe_result(launch, width, problem, widest);
  width.push(launch, results);
  width.push(launch, splits);
  width.push_divisor(launch, problem.n());
  width.push_divisor(launch, problem.m());
  launch.computes(vectors * splits, gpu::kOperationsPerAccess);
  dispatch_result(launch, divide_up(vectors * team, gpu::kDefaultWorkgroupSize), problem);
}

}  // namespace hekla::kernels
