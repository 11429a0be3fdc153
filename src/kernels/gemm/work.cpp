#include "kernels/gemm/work.h"

#include <algorithm>

#include "kernels/fusion/defer.h"
#include "kernels/gemm/result.h"

namespace hekla::kernels {

Loading loading_of(const Gemm& problem, int side, bool along_k, int most) {
  // A group may begin anywhere.
  const bool starts_anywhere = along_k ? problem.groups != nullptr && !problem.groups_rows()
                                       : problem.groups_rows() && side == 0;
  if (starts_anywhere) return {along_k, 1};
  const Matrices& factor = side == 0 ? problem.left : problem.right;
  return {along_k, along_k == (side == 0) ? factor.row_vector_width(most)
                                          : factor.transposed().row_vector_width(most)};
}

GemmWork::GemmWork(gpu::Device& device, const Gemm& whole, int64_t splits, int64_t step)
    : device_(device),
      whole_(whole),
      k_per_split_(round_up(
          std::max<int64_t>(divide_up(whole.k(), whole.groups != nullptr ? 1 : splits), 1), step)),
      splits_(std::max<int64_t>(divide_up(whole.k(), k_per_split_), 1)),
      partials_(device, value_type(whole.result.dtype),
                {splits_ > 1 ? splits_ : 0, whole.batch(), whole.m(), whole.n()}),
      width_(largest_index()) {}

void GemmWork::describe(gpu::Launch& launch, std::array<Loading, 2> loadings, int widest) const {
  const std::array factors{whole_.left, whole_.right.transposed()};
  const Groups* groups = whole_.groups;
  const bool is_batched = whole_.batch() > 1 || groups != nullptr;
  const int64_t results = (groups != nullptr ? 1 : whole_.batch()) * whole_.m() * whole_.n();
  width_.define(launch);
  launch.define("FACTOR", glsl_name(whole_.left.dtype))
      .define("SPLIT_K", splits_ > 1)
      .define("BATCHED", is_batched)
      .define("GROUPED", groups != nullptr ? static_cast<int>(groups->along) : 0)
      .define("BYTE_QUADS", whole_.has_byte_quads)
      .computes(results, (whole_.has_byte_quads ? 8.0 : 2.0) * static_cast<double>(whole_.k()))
      .reads(whole_.left.range);
  if (whole_.packed != nullptr) {
    whole_.packed->describe(launch, width_);
  } else {
    launch.reads(whole_.right.range);
  }
  if (groups != nullptr) launch.reads(groups->ends);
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
  for (int side = 0; side < 2; ++side) describe_factor(launch, side, factors[side], loadings[side]);
}

void GemmWork::run(gpu::Launch& launch, int64_t groups,
                   std::span<const fusion::Streamed> streamed) const {
  if (splits_ == 1) {
    dispatch_result(launch, groups, whole_, streamed);
    return;
  }
  fusion::dispatch_consumer(launch, groups, streamed);
  reduce_split_k(device_, width_, whole_, partials_.view());
}

void GemmWork::push(gpu::Launch& launch, std::initializer_list<int64_t> values) const {
  for (const int64_t value : values) width_.push(launch, value);
}

void GemmWork::describe_factor(gpu::Launch& launch, int side, const Matrices& factor,
                               Loading loading) const {
  const Guard& guard = factor.guard;
  launch.define("BATCH_RANK", factor.batch.rank(), side)
      .define("LINE_RANK", factor.rows.rank(), side)
      .define("K_RANK", factor.columns.rank(), side)
      .define("GUARDED", guard.is_used(), side)
      .define("ALONG_K", loading.along_k, side)
      .define("VECTOR_WIDTH", loading.vector_width, side)
      .define("RAGGED", loading.along_k && whole_.k() % loading.vector_width != 0, side);
  if (side == 1 && whole_.packed != nullptr) return;
  factor.rows.push(launch, width_, guard.is_used());
  factor.columns.push(launch, width_, guard.is_used());
  if (guard.is_used()) guard.push(launch, width_);
}

int64_t GemmWork::largest_index() const {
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
  for (const View* scales : whole_.scales) {
    if (scales != nullptr) largest = std::max(largest, scales->extent());
  }
  return whole_.packed != nullptr ? std::max(largest, whole_.packed->largest_index()) : largest;
}

}  // namespace hekla::kernels
