#include "kernels/attention/flash.h"

#include <algorithm>
#include <array>
#include <bit>

#include "gpu/launch.h"
#include "kernels/attention/dropout.h"
#include "kernels/attention/flex.h"
#include "kernels/attention/operands.h"
#include "kernels/attention/tiling.h"
#include "kernels/elementwise/copy.h"
#include "kernels/gemm/matrix_shape.h"
#include "kernels/reduce/reductions.h"

namespace hekla::kernels {
namespace {

// Runs mask_summary.glsl into `storage`, if that can pay. Returns the summary, spread as the mask
// is.
std::optional<View> summarise(const std::optional<View>& given, int height, int width,
                              std::optional<Temporary>& storage) {
  // Reading the mask once more must be little beside the reads that it may save.
  constexpr int64_t kFewestUses = 4;
  constexpr int64_t kFewestPatches = 16;
  if (!given) return std::nullopt;
  View mask = *given;
  const Dims all{mask.sizes[0], mask.sizes[1], divide_up(mask.sizes[2], height),
                 divide_up(mask.sizes[3], width)};
  Dims own = all;
  for (int dim = 0; dim < 4; ++dim) {
    if (mask.strides[dim] == 0) mask.sizes[dim] = own[dim] = 1;
  }
  if (given->numel() < kFewestUses * mask.numel() || all[2] * all[3] < kFewestPatches)
    return std::nullopt;
  const View& summary = storage.emplace(mask.device(), DType::UInt8, own).view();
  const IndexWidth index = IndexWidth::covering({&mask});
  gpu::Launch launch(mask.device(), "kernels/attention/mask_summary.glsl");
  index.define(launch);
  launch.define("MASK", glsl_name(mask.dtype))
      .define("HEIGHT", height)
      .define("WIDTH", width)
      .writes(summary);
  push_tensor(launch, index, mask);
  for (int dim = 3; dim > 0; --dim) index.push_divisor(launch, own[dim]);
  index.push(launch, mask.sizes[2]);
  index.push(launch, mask.sizes[3]);
  launch.computes(mask.numel(), gpu::kOperationsPerAccess).dispatch(summary.numel());
  return summary.expand(all);
}

// The tensors of a pass's struct Parameters.
struct PassOperands {
  std::initializer_list<const View*> read;
  std::initializer_list<const View*> written;
  gpu::Range log_sums;
  gpu::Range means;
  gpu::Range shares;
  const ForwardResults* forward = nullptr;
};

void define_frame(gpu::Launch& launch, const FlashTiling& tiling, DType dtype) {
  if (tiling.is_on_matrix_units) {
    define_matrix_shape(launch, dtype);
    launch.define("FRAME", "kernels/attention/frame_matrices.glsl")
        .define("MATRICES", "kernels/glsl/matrices.glsl")
        .define("SUMS_AS_FACTORS", tiling.reuses_sums)
        .define("DOWN", tiling.down);
  } else {
    launch.define("FRAME", "kernels/attention/frame_registers.glsl")
        .define("ELEMENT", glsl_name(dtype));
  }
  launch.define("FEATURES", tiling.features)
      .define("SHARE", tiling.share)
      .define("BLOCK", tiling.block)
      .define("STEP", tiling.step)
      .define("SPLIT", tiling.spans > 1);
}

// Which keys each query may see.
void describe_extent(gpu::Launch& launch, const Attention& attention) {
  launch.define("SEQUENCES", attention.sequences != nullptr)
      .define("BANDED", attention.band.has_value());
  if (const Sequences* sequences = attention.sequences) {
    launch.define("COUNTS_KEYS", sequences->key_counts.has_value())
        .reads(sequences->query_starts)
        .reads(sequences->key_starts)
        .reads(sequences->key_counts ? gpu::Range(*sequences->key_counts) : gpu::Range());
  }
  if (!attention.band) return;
  const int64_t all = std::max(attention.queries(), attention.keys());
  for (const int64_t bound : {attention.band->before, attention.band->after}) {
    launch.push(static_cast<int32_t>(bound < 0 ? all : std::min(bound, all)));
  }
  launch.push<int32_t>(attention.band->aligns_ends ? 1 : 0);
}

void run_pass(FlashPass pass, const FlashTiling& tiling, const Attention& attention,
              const PassOperands& operands) {
  static constexpr std::array kSources{"kernels/attention/flash_forward.glsl",
                                       "kernels/attention/flash_backward_queries.glsl",
                                       "kernels/attention/flash_backward_keys.glsl"};
  // Heads whose longest tiles start together. More even out the end, and fewer share the GPU's
  // cache.
  constexpr int kMostSectionBits = 3;
  gpu::Device& device = attention.query.device();
  const bool by_keys = pass == FlashPass::KeyGradient;
  const int64_t heads =
      tiling.spans * item_count(attention) * (by_keys ? attention.key_heads() : attention.heads());
  std::optional<Temporary> storage;
  const std::optional<View> summary =
      summarise(attention.mask, by_keys ? tiling.block : tiling.rows,
                by_keys ? tiling.rows : tiling.block, storage);
  const int section_bits =
      attention.is_causal || attention.band || attention.modifiers != nullptr || summary
          ? std::min(std::countr_zero(static_cast<uint64_t>(heads)), kMostSectionBits)
          : 0;

  int64_t largest =
      std::max(attention.output.numel(), attention.mask ? attention.mask->extent() : 0);
  for (const auto& list : {operands.read, operands.written}) {
    for (const View* operand : list) largest = std::max(largest, operand->extent());
  }
  if (attention.modifiers != nullptr)
    largest = std::max(largest, largest_index(*attention.modifiers));
  const IndexWidth width(largest);

  gpu::Launch launch(device, kSources[static_cast<size_t>(pass)],
                     tiling.subgroups * device.capabilities().subgroup_size);
  define_frame(launch, tiling, attention.query.dtype);
  width.define(launch);
  const auto products = static_cast<double>(pass) + 2;
  launch.define("CAUSAL", attention.is_causal)
      .define("SUMMARISED", summary.has_value())
      .define("RESULT", glsl_name((*operands.written.begin())->dtype))
      .computes(
          attention.log_sums.numel() *
              (attention.sequences != nullptr ? attention.sequences->most_keys : attention.keys()),
          2 * products * tiling.features);
  for (const View* operand : operands.read) push_tensor(launch, width, *operand);
  for (const View* operand : operands.written) push_tensor(launch, width, *operand, true);
  if (attention.mask) {
    launch.define("MASK", glsl_name(attention.mask->dtype));
    push_tensor(launch, width, *attention.mask);
  }
  if (summary) push_tensor(launch, width, *summary);
  pass == FlashPass::Forward ? launch.writes(operands.log_sums) : launch.reads(operands.log_sums);
  launch.reads(operands.means);
  if (attention.adjusts_scores())
    by_keys ? launch.reads(operands.shares) : launch.writes(operands.shares);
  describe_extent(launch, attention);
  for (const int64_t count : {tiling.tiles, int64_t{section_bits}, attention.key_heads(),
                              attention.heads() / attention.key_heads(), attention.queries(),
                              attention.keys(), attention.key.sizes[3], attention.value.sizes[3]}) {
    launch.push(static_cast<int32_t>(count));
  }
  if (tiling.spans > 1)
    launch.push(static_cast<int32_t>(attention.batch())).push(static_cast<int32_t>(tiling.span));
  launch.push(static_cast<float>(attention.scale)).push(static_cast<float>(kept_scale(attention)));
  describe_dropout(launch, attention);
  if (attention.modifiers != nullptr)
    describe_modifiers(launch, width, *attention.modifiers, pass, tiling);
  const int64_t groups = heads * tiling.tiles;
  operands.forward != nullptr ? operands.forward->run(launch, groups) : launch.dispatch(groups);
}

// A gradient itself or, if the other side is split, a part of it for each span.
class SummedGradient {
 public:
  SummedGradient(const View& result, int64_t spans) : result_(result) {
    if (spans == 1) return;
    Dims sizes = result.sizes;
    sizes[0] *= spans;
    parts_.emplace(result.device(), DType::Float32, sizes);
  }

  [[nodiscard]] const View& view() const { return parts_ ? parts_->view() : result_; }
  void add_up() const {
    if (!parts_) return;
    const int64_t count = result_.numel();
    const Temporary total(result_.device(), DType::Float32, result_.sizes);
    sum({total.view().address, DType::Float32, {count}, {1}},
        {view().address, DType::Float32, {view().numel() / count, count}, {count, 1}},
        Axes::only(0));
    copy(result_, total.view());
  }

 private:
  const View& result_;
  std::optional<Temporary> parts_;
};

}  // namespace

void flash_attention(const Attention& attention) {
  const FlashTiling tiling = choose_tiling(attention, FlashPass::Forward);
  const ForwardResults results(attention, tiling.spans);
  run_pass(FlashPass::Forward, tiling, attention,
           {.read = {&attention.query, &attention.key, &attention.value},
            .written = {&results.output()},
            .log_sums = results.log_sums(),
            .forward = &results});
}

// Two kernels each compute the scores again, so that neither needs atomic sums.
void flash_attention_backward(const Attention& attention, const AttentionGradients& gradients,
                              const View& means) {
  const Temporary shares(means.device(), means.dtype,
                         {attention.adjusts_scores() ? means.numel() : 0});
  const auto read = {&attention.query, &attention.key, &attention.value, &gradients.output};
  const FlashTiling by_queries = choose_tiling(attention, FlashPass::QueryGradient);
  const SummedGradient queries(gradients.query, by_queries.spans);
  run_pass(FlashPass::QueryGradient, by_queries, attention,
           {read, {&queries.view()}, attention.log_sums, means, shares.view()});
  const FlashTiling tiling = choose_tiling(attention, FlashPass::KeyGradient);
  const SummedGradient keys(gradients.key, tiling.spans);
  const SummedGradient values(gradients.value, tiling.spans);
  run_pass(FlashPass::KeyGradient, tiling, attention,
           {read, {&keys.view(), &values.view()}, attention.log_sums, means, shares.view()});
  queries.add_up();
  keys.add_up();
  values.add_up();
}

}  // namespace hekla::kernels
