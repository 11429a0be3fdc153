#include "kernels/attention/flash.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "gpu/launch.h"
#include "gpu/transfer.h"
#include "kernels/attention/dropout.h"
#include "kernels/core/indexing.h"
#include "kernels/elementwise/copy.h"
#include "kernels/gemm/matrix_shape.h"

namespace hekla::kernels {
namespace {

// The sums of a larger head would not fit a subgroup's registers.
constexpr int64_t kMostFeatures = 128;
constexpr int kFeatureDim = 3;

enum class Pass : uint8_t { Forward, QueryGradient, KeyGradient };

// See flash.glsl.
struct Tiling {
  int subgroups;
  int down;
  int block;
  int step;
};

bool is_in_vectors(const View& view) {
  int64_t bits = view.sizes[kFeatureDim];
  for (int dim = 0; dim < kFeatureDim; ++dim) bits |= view.sizes[dim] > 1 ? view.strides[dim] : 0;
  return view.strides[kFeatureDim] == 1 && bits % kHalfVectorWidth == 0 && view.is_aligned(16);
}

// An operand, or a dense copy of it.
class InVectors {
 public:
  explicit InVectors(const View& view) : original_(view) {
    if (is_in_vectors(view)) return;
    storage_.emplace(view.device(), view.dtype, view.sizes);
    copy(storage_->view(), view);
  }
  [[nodiscard]] const View& view() const { return storage_ ? storage_->view() : original_; }

 private:
  const View& original_;
  std::optional<Temporary> storage_;
};

// Whether a lane holds the same elements of a matrix of sums as of a left factor. Vulkan leaves
// that open, so it is tried once for each device's plans, whose subgroups may differ.
bool sums_are_laid_out_as_factors(gpu::Device& device, DType dtype) {
  enum Answer : int8_t { kUnknown, kNo, kYes };
  static std::array<std::array<std::atomic<Answer>, 2 * size_t{gpu::kPlannings}>, gpu::kMaxDevices>
      answers;
  std::atomic<Answer>& answer =
      answers[device.index()][2 * static_cast<size_t>(gpu::current_planning()) +
                              (dtype == DType::BFloat16 ? 1 : 0)];
  if (answer == kUnknown) {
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

// Measured on an H100. A taller tile loads each block for more rows, but needs enough tiles to fill
// the device, and all the registers that a mask or dropout would also want.
Tiling choose_tiling(const gpu::Capabilities& device, Pass pass, int64_t features, int64_t heads,
                     int64_t rows, int64_t columns, bool is_plain) {
  constexpr int64_t kShortSide = 16;
  constexpr int64_t kMostNarrowFeatures = 64;
  constexpr int64_t kFewestColumnsForTall = 128;
  constexpr int kSharedBytesForEight = 40 << 10;
  if (device.needs_small_tiles) return {2, 1, 16, 16};
  const bool is_narrow = features <= kMostNarrowFeatures;
  if (rows <= kShortSide) return {1, 1, columns <= kShortSide || !is_narrow ? 16 : 32, 16};
  if (!is_narrow) return {4, 1, 32, 32};
  if (columns < kFewestColumnsForTall) return {4, 1, 64, 32};

  const auto fills = [&](int64_t tile, double tiles_per_core) {
    return 3 * round_up(rows, tile) <= 4 * rows && device.shared_memory >= kSharedBytesForEight &&
           static_cast<double>(heads * divide_up(rows, tile)) >= tiles_per_core * device.core_count;
  };
  if (pass == Pass::Forward && is_plain && fills(256, 0.5)) return {8, 2, 64, 32};
  if (pass == Pass::QueryGradient && is_plain && fills(128, 1)) return {4, 2, 64, 16};
  if (pass == Pass::KeyGradient && fills(128, 2)) return {8, 1, 64, 32};
  return {4, 1, 64, 32};
}

// `operands` are the tensors of the pass's struct Parameters, of which the last `written` are
// filled.
void run_pass(Pass pass, const Attention& attention, std::initializer_list<const View*> operands,
              size_t written, const gpu::Range& means = {}, const gpu::Range& shares = {}) {
  static constexpr std::array kSources{"kernels/attention/flash_forward.glsl",
                                       "kernels/attention/flash_backward_queries.glsl",
                                       "kernels/attention/flash_backward_keys.glsl"};
  gpu::Device& device = attention.query.device();
  const gpu::Capabilities& capabilities = device.capabilities();
  const DType dtype = attention.query.dtype;
  const bool by_keys = pass == Pass::KeyGradient;
  const int64_t heads = attention.batch() * (by_keys ? attention.key_heads() : attention.heads());
  const int64_t rows = by_keys ? attention.keys() : attention.queries();
  const int64_t key_features = attention.key.sizes[kFeatureDim];
  const int64_t value_features = attention.value.sizes[kFeatureDim];
  const int64_t features = round_up(std::max(key_features, value_features), 16);
  const Tiling tiling = choose_tiling(capabilities, pass, features, heads, rows,
                                      by_keys ? attention.queries() : attention.keys(),
                                      !attention.mask && attention.dropout == 0);
  const int64_t tiles = divide_up(
      rows, int64_t{tiling.subgroups} * tiling.down * matrix_shape(capabilities, dtype).m);

  int64_t largest =
      std::max(attention.output.numel(), attention.mask ? attention.mask->extent() : 0);
  for (const View* operand : operands) largest = std::max(largest, operand->extent());
  const IndexWidth width(largest);

  const bool reuses_sums = sums_are_laid_out_as_factors(device, dtype);
  gpu::Launch launch(device, kSources[static_cast<size_t>(pass)],
                     tiling.subgroups * capabilities.subgroup_size);
  define_matrix_shape(launch, dtype);
  width.define(launch);
  launch.define("SUMS_AS_FACTORS", reuses_sums)
      .define("FEATURES", features)
      .define("DOWN", tiling.down)
      .define("BLOCK", tiling.block)
      .define("STEP", tiling.step)
      .define("CAUSAL", attention.is_causal)
      .computes(2.0 * static_cast<double>(operands.size() - 2) * static_cast<double>(features) *
                static_cast<double>(attention.log_sums.numel() * attention.keys()));
  const auto push_tensor = [&](const View& view, bool is_written) {
    is_written ? launch.writes(view) : launch.reads(view);
    for (const int64_t stride : view.strides) width.push(launch, stride);
  };
  size_t remaining = operands.size();
  for (const View* operand : operands) push_tensor(*operand, remaining-- <= written);
  if (attention.mask) {
    launch.define("MASK", glsl_name(attention.mask->dtype));
    push_tensor(*attention.mask, false);
  }
  pass == Pass::Forward ? launch.writes(attention.log_sums) : launch.reads(attention.log_sums);
  launch.reads(means);
  if (attention.mask) by_keys ? launch.reads(shares) : launch.writes(shares);
  for (const int64_t count :
       {tiles, attention.key_heads(), attention.heads() / attention.key_heads(),
        attention.queries(), attention.keys(), key_features, value_features}) {
    launch.push(static_cast<int32_t>(count));
  }
  launch.push(static_cast<float>(attention.scale)).push(static_cast<float>(kept_scale(attention)));
  describe_dropout(launch, attention);
  launch.dispatch(heads * tiles);
}

}  // namespace

bool can_fuse(const Attention& attention) {
  constexpr int64_t kMostPositions = int64_t{1} << 30;
  const auto fits = [](const View& view) {
    return view.sizes[kFeatureDim] <= kMostFeatures &&
           view.sizes[kFeatureDim] % kHalfVectorWidth == 0 &&
           view.sizes[1] * view.sizes[2] < kMostPositions;
  };
  const gpu::Capabilities& device = attention.query.device().capabilities();
  // The kernels compare products before they scale them.
  return device.matrix_elements && matrix_shape(device, attention.query.dtype) &&
         static_cast<float>(attention.scale) > 0 && fits(attention.query) && fits(attention.value);
}

void flash_attention(const Attention& attention) {
  const InVectors query(attention.query);
  const InVectors key(attention.key);
  const InVectors value(attention.value);
  run_pass(Pass::Forward, attention, {&query.view(), &key.view(), &value.view(), &attention.output},
           1);
}

// Two kernels each compute the scores again, so that neither needs atomic sums.
void flash_attention_backward(const Attention& attention, const AttentionGradients& gradients,
                              const View& means) {
  const InVectors query(attention.query);
  const InVectors key(attention.key);
  const InVectors value(attention.value);
  const InVectors given(gradients.output);
  const Temporary shares(means.device(), means.dtype, {attention.mask ? means.numel() : 0});
  run_pass(Pass::QueryGradient, attention,
           {&query.view(), &key.view(), &value.view(), &given.view(), &gradients.query}, 1, means,
           shares.view());
  run_pass(
      Pass::KeyGradient, attention,
      {&query.view(), &key.view(), &value.view(), &given.view(), &gradients.key, &gradients.value},
      2, means, shares.view());
}

}  // namespace hekla::kernels
