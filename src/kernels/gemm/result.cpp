#include "kernels/gemm/result.h"

#include <algorithm>

#include "kernels/elementwise/epilogue.h"

namespace hekla::kernels {
namespace {

constexpr int kPacketBytes = 16;

bool is_constant_along_rows(const Matrices& matrices) {
  return matrices.columns.alignment_bits(false) == 0;
}

int result_lanes(const Contraction& contraction, int most) {
  const auto limit = [&](const Matrices& matrices) {
    most = std::min(most, kPacketBytes / static_cast<int>(size_of(matrices.dtype)));
    most = matrices.row_lanes(most);
  };
  while (contraction.columns() % most != 0) most /= 2;
  limit(contraction.result);
  if (contraction.addend && !is_constant_along_rows(*contraction.addend)) {
    limit(*contraction.addend);
  }
  return most;
}

void push_value(gpu::Launch& launch, DType dtype, Scalar value) {
  const uint64_t bits = value.bits(dtype);
  size_of(dtype) == 8 ? launch.push(bits) : launch.push(static_cast<uint32_t>(bits));
}

}  // namespace

void describe_result(gpu::Launch& launch, IndexWidth width, const Contraction& contraction,
                     int most_lanes) {
  const Matrices& result = contraction.result;
  const std::optional<Matrices>& addend = contraction.addend;
  const int lanes = result_lanes(contraction, most_lanes);
  const bool is_scaled = contraction.alpha.real() != 1 || contraction.beta.real() != 1;
  launch.define("RESULT", glsl_name(result.dtype))
      .define("RESULT_LANES", lanes)
      .define("RESULT_BATCH_RANK", result.batch.rank())
      .define("RESULT_ROW_RANK", result.rows.rank())
      .define("RESULT_COLUMN_RANK", result.columns.rank())
      .define("SCALED", is_scaled)
      .writes(result.range);
  if (addend) {
    launch.define("ADDEND", glsl_name(addend->dtype))
        .define("ADDEND_LANES", is_constant_along_rows(*addend) ? 1 : lanes)
        .define("ADDEND_BATCH_RANK", addend->batch.rank())
        .define("ADDEND_ROW_RANK", addend->rows.rank())
        .define("ADDEND_COLUMN_RANK", addend->columns.rank())
        .reads(addend->range);
  }
  if (is_scaled) {
    push_value(launch, result.dtype, contraction.alpha);
    push_value(launch, result.dtype, contraction.beta);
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

void dispatch_result(gpu::Launch& launch, int64_t groups, const Contraction& contraction) {
  dispatch_for_followers(launch, groups, contraction.result.range, contraction.result.dtype,
                         contraction.batch() * contraction.rows() * contraction.columns(),
                         /*takes_programs=*/true);
}

void finish_split(gpu::Device& device, IndexWidth width, const Contraction& contraction,
                  const View& partials) {
  // With many splits, several threads share each result so that the device has loads to overlap.
  constexpr int64_t kFewestSharedSplits = 16;
  constexpr int kTeam = 8;
  const int64_t splits = partials.sizes[0];
  const int64_t results = partials.strides[0];
  const int team = splits >= kFewestSharedSplits ? kTeam : 1;
  const int most_lanes = kPacketBytes / static_cast<int>(size_of(partials.dtype));
  const int64_t packets = results / result_lanes(contraction, most_lanes);

  gpu::Launch launch(device, "kernels/gemm/split_k.glsl");
  launch.define("PARTIAL", glsl_name(partials.dtype)).define("TEAM", team).reads(partials);
  width.define(launch);
  describe_result(launch, width, contraction, most_lanes);
  width.push(launch, results);
  width.push(launch, splits);
  width.push_divisor(launch, contraction.columns());
  width.push_divisor(launch, contraction.rows());
  launch.computes(packets * splits, gpu::kOperationsPerAccess);
  dispatch_result(launch, divide_up(packets * team, gpu::kDefaultWorkgroupSize), contraction);
}

}  // namespace hekla::kernels
