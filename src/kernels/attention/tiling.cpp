#include "kernels/attention/tiling.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "gpu/transfer.h"
#include "kernels/gemm/matrix_shape.h"

namespace hekla::kernels {
namespace {

// A split costs a launch and a trip through memory, so each span has at least this many columns.
constexpr int64_t kShortestSpan = 256;

// Whether a lane holds the same elements of a matrix of sums as of a left factor. Vulkan leaves
// that open, so it is tried once for each device's plans, whose subgroups may differ.
bool sums_are_laid_out_as_factors(gpu::Device& device, DType dtype) {
  enum Answer : int8_t { kUnknown, kNo, kYes };
  static std::array<std::array<std::atomic<Answer>, 2 * size_t{gpu::kPlannings}>, gpu::kMaxDevices>
      answers;
  std::atomic<Answer>& answer =
      answers[device.index()][2 * static_cast<size_t>(gpu::current_planning()) +
                              (dtype == DType::BFloat16 ? 1 : 0)];
  // A capture cannot wait for the answer, and does without it.
  if (answer == kUnknown && !device.stream().is_capturing()) {
    const Temporary word(device, DType::Int32, {1});
    gpu::Launch launch(device, "kernels/attention/layout_probe.glsl",
                       device.capabilities().subgroup_size);
    define_matrix_shape(launch, dtype);
    launch.writes(word.view()).computes(gpu::kDefaultWorkgroupSize).dispatch(1);
    int32_t agrees = 0;
    gpu::download(device, &agrees, word.view().address, sizeof agrees);
    answer = agrees != 0 ? kYes : kNo;
  }
  return answer == kYes;
}

struct Work {
  FlashPass pass;
  int features;
  int64_t heads;
  int64_t rows;
  int64_t columns;
  bool reuses_sums;
  bool is_plain;  // It has no mask and no dropout, which want registers of their own.
};

int clamped(int64_t value, int low, int high) {
  return static_cast<int>(std::clamp<int64_t>(value, low, high));
}

// An upper bound on what frame_matrices.glsl declares.
int shared_bytes(const FlashTiling& tiling, bool reuses_sums) {
  constexpr int kSide = 16;
  constexpr int kSumsBytes = kSide * (kSide + 4) * 4;
  constexpr int kStatisticsBytes = 1024;
  const int blocks = std::max(2 * tiling.block * (tiling.features + 8),
                              tiling.subgroups * kSide * (tiling.features / tiling.share + 8)) *
                     2;
  const int slots = tiling.share > 1 ? tiling.down * tiling.step / kSide : 1;
  return blocks +
         tiling.subgroups * (slots * kSumsBytes + (reuses_sums ? 0 : kSide * tiling.step * 2)) +
         kStatisticsBytes;
}

// Measured on an H100. A taller tile loads each block for more rows, but needs enough tiles to fill
// the device.
FlashTiling on_matrix_units(const gpu::Capabilities& device, const Work& work) {
  constexpr int64_t kShortSide = 16;
  constexpr int64_t kFewestColumnsForTall = 128;
  constexpr int kMostOwnFeatures = 128;
  const int share = work.features > kMostOwnFeatures ? 2 : 1;
  const auto tiling = [&](int subgroups, int down, int block, int step) {
    return FlashTiling{
        true, round_up(work.features, int64_t{16} * share), subgroups, share, down, block, step};
  };
  const auto fills = [&](int64_t tile, double tiles_per_core) {
    return 3 * round_up(work.rows, tile) <= 4 * work.rows &&
           static_cast<double>(work.heads * divide_up(work.rows, tile)) >=
               tiles_per_core * device.core_count;
  };
  const auto best = [&] {
    if (device.needs_small_tiles) return tiling(2, 1, 16, 16);
    const bool is_narrow = work.features <= 64;
    if (work.rows <= kShortSide)
      return tiling(share, 1, work.columns <= kShortSide || !is_narrow ? 16 : 32, 16);
    if (share > 1)
      return work.pass == FlashPass::Forward ? tiling(4, 1, 32, 32) : tiling(8, 1, 32, 16);
    if (!is_narrow)
      return fills(128, 1) ? tiling(8, 1, 64, work.pass == FlashPass::Forward ? 64 : 32)
                           : tiling(4, 1, 32, 32);
    if (work.columns < kFewestColumnsForTall) return tiling(4, 1, 64, 32);
    if (work.pass == FlashPass::Forward && work.is_plain && fills(256, 0.5))
      return tiling(8, 2, 64, 32);
    if (work.pass == FlashPass::QueryGradient && work.is_plain && fills(128, 1))
      return tiling(4, 2, 64, 16);
    if (work.pass == FlashPass::KeyGradient && fills(128, 2)) return tiling(8, 1, 64, 32);
    return tiling(4, 1, 64, 32);
  }();
  return shared_bytes(best, work.reuses_sums) <= device.shared_memory
             ? best
             : tiling(4, 1, work.features <= 64 ? 32 : 16, 16);
}

FlashTiling in_registers(const gpu::Capabilities& device, const Work& work) {
  constexpr int kBlockBytes = 16 << 10;
  constexpr int kLongestBlock = 32;
  // A lane holds four rows of each resident tensor, in a little over half of its registers.
  const int resident = static_cast<int>(work.pass) + 2;
  const int most_own =
      device.needs_small_tiles ? 8 : std::max(device.registers * 5 / 8 / (4 * resident) / 4 * 4, 4);
  const int share =
      clamped(power_above(divide_up(work.features, most_own)), 4, device.subgroup_size);
  const int features = round_up(work.features, int64_t{4} * share);
  const int gpu_step = work.pass == FlashPass::Forward ? 8 : 4;
  const int step = device.needs_small_tiles ? 2 : gpu_step;
  const int block = clamped(power_below(kBlockBytes / (8 * features)), step, kLongestBlock);
  // More subgroups share each block among more rows.
  const int most = gpu::kDefaultWorkgroupSize / device.subgroup_size;
  const int64_t needed =
      power_above(divide_up(work.rows * share, int64_t{4} * device.subgroup_size));
  return {false, features, clamped(needed, most / 4, most), share, 1, block, step};
}

}  // namespace

int64_t item_count(const Attention& attention) {
  return attention.sequences != nullptr ? attention.sequences->query_starts.numel() - 1
                                        : attention.batch();
}

FlashTiling choose_tiling(const Attention& attention, FlashPass pass) {
  const gpu::Capabilities& device = attention.query.device().capabilities();
  const bool by_keys = pass == FlashPass::KeyGradient;
  const gpu::MatrixShape shape = matrix_shape(device, attention.query.dtype);
  const bool is_on_units = shape && device.matrix_elements;
  const Sequences* sequences = attention.sequences;
  const int64_t queries = sequences != nullptr ? sequences->most_queries : attention.queries();
  const int64_t keys = sequences != nullptr ? sequences->most_keys : attention.keys();
  const Work work{
      pass,
      static_cast<int>(std::max(attention.key.sizes[3], attention.value.sizes[3])),
      item_count(attention) * (by_keys ? attention.key_heads() : attention.heads()),
      by_keys ? keys : queries,
      by_keys ? queries : keys,
      is_on_units && sums_are_laid_out_as_factors(attention.query.device(), attention.query.dtype),
      !attention.mask && attention.modifiers == nullptr && attention.dropout == 0};
  FlashTiling tiling = is_on_units ? on_matrix_units(device, work) : in_registers(device, work);
  tiling.reuses_sums = work.reuses_sums;
  tiling.rows = tiling.subgroups *
                (tiling.is_on_matrix_units ? tiling.down * shape.m : 4 * device.subgroup_size) /
                tiling.share;
  tiling.tiles = divide_up(work.rows, tiling.rows);
  // With a mask, the queries' gradient needs each row's whole total.
  const bool is_whole = (pass == FlashPass::QueryGradient && attention.adjusts_scores()) ||
                        sequences != nullptr ||
                        (attention.modifiers != nullptr && attention.modifiers->maxima);
  const int64_t wanted =
      is_whole ? 1 : int64_t{2} * device.core_count / (work.heads * tiling.tiles);
  tiling.span = round_up(
      divide_up(work.columns,
                std::clamp<int64_t>(work.columns / kShortestSpan, 1, std::max<int64_t>(wanted, 1))),
      tiling.block);
  tiling.spans = divide_up(work.columns, tiling.span);
  return tiling;
}

}  // namespace hekla::kernels
