#include "kernels/attention/decode.h"

#include <algorithm>
#include <array>

#include "kernels/attention/operands.h"
#include "kernels/gemm/matrix_shape.h"

namespace hekla::kernels {
namespace {

// With more rows for each key head, tiles that share each key among them are quicker.
constexpr int64_t kMostRows = 32;
constexpr int64_t kMostRowsBesideMatrixUnits = 16;
constexpr int64_t kMostQueries = 8;
// Up to this many keys, a second launch would cost more than splitting them saves.
constexpr int64_t kMostUnsplitKeys = 512;
constexpr int64_t kThreadsPerCore = 512;
constexpr int kMostSharedFloats = 4096;

int64_t row_count(const Attention& attention) {
  return attention.heads() / attention.key_heads() * attention.queries();
}

// See decode.glsl.
struct Layout {
  int64_t lanes;
  int64_t vectors;
  int64_t rows;
  int64_t keys;
  int64_t threads;
  int64_t row_blocks;
  int64_t span;
};

Layout layout_of(const gpu::Capabilities& device, const Attention& attention) {
  constexpr int64_t kVectorsHeld = 4;  // Of the queries, and of the keys, for a lane.
  constexpr int64_t kUsualThreads = 128;
  constexpr int64_t kLongestSpan = 1 << 13;  // Bounds the time of a workgroup.
  const int width = widest_vector(attention.query.dtype);
  const int64_t all_vectors = std::max(attention.key.sizes[3], attention.value.sizes[3]) / width;
  const int64_t heads = attention.batch() * attention.key_heads();
  const bool is_split = attention.keys() > kMostUnsplitKeys;
  // Such work takes as long as one thread does, so each row gets a large workgroup of its own.
  const bool is_small = !is_split && heads * row_count(attention) <= device.core_count;

  Layout layout{};
  layout.lanes = std::min<int64_t>(power_above(all_vectors), device.subgroup_size);
  layout.vectors = divide_up(all_vectors, layout.lanes);
  const int64_t held = power_below(kVectorsHeld / layout.vectors);
  layout.rows = is_small ? 1 : std::min(power_above(row_count(attention)), held);
  const bool is_tight = layout.rows > 1 && device.registers <= gpu::Capabilities().registers;
  layout.keys = device.needs_small_tiles ? 1 : power_below(is_tight ? held / 2 : held);
  const int64_t subgroups =
      power_below(kMostSharedFloats / (layout.rows * layout.lanes * layout.vectors * width));
  const int64_t most_threads =
      is_small
          ? std::clamp<int64_t>(power_above(2 * attention.keys()), kUsualThreads,
                                std::min(2 * gpu::kDefaultWorkgroupSize, device.max_workgroup_size))
          : kUsualThreads;
  layout.threads = std::min(subgroups * device.subgroup_size, most_threads);
  layout.row_blocks = divide_up(row_count(attention), layout.rows);
  const int64_t wanted =
      device.core_count * kThreadsPerCore / (heads * layout.row_blocks * layout.threads);
  const int64_t span = divide_up(attention.keys(), is_split ? std::max<int64_t>(wanted, 1) : 1);
  layout.span = round_up(std::min(span, kLongestSpan), layout.keys * layout.threads / layout.lanes);
  return layout;
}

}  // namespace

bool suits_decoding(const Attention& attention) {
  const bool has_units = static_cast<bool>(
      matrix_shape(attention.query.device().capabilities(), attention.query.dtype));
  return attention.dropout == 0 && !attention.is_causal && !attention.band &&
         attention.sequences == nullptr && attention.modifiers == nullptr &&
         attention.queries() <= kMostQueries &&
         (attention.queries() == 1 ||
          row_count(attention) <= (has_units ? kMostRowsBesideMatrixUnits : kMostRows));
}

void flash_decode(const Attention& attention) {
  gpu::Device& device = attention.query.device();
  const auto [lanes, vectors, rows, keys_at_once, threads, row_blocks, span] =
      layout_of(device.capabilities(), attention);
  const int64_t key_features = attention.key.sizes[3];
  const int64_t value_features = attention.value.sizes[3];
  const int64_t keys = attention.keys();
  const int64_t spans = divide_up(keys, span);
  const ForwardResults results(attention, spans);

  const View& mask = attention.mask ? *attention.mask : attention.query;
  const IndexWidth width = IndexWidth::covering(
      {&attention.query, &attention.key, &attention.value, &results.output(), &mask});
  gpu::Launch launch(device, "kernels/attention/decode.glsl", static_cast<int>(threads));
  width.define(launch);
  launch.define("ELEMENT", glsl_name(attention.query.dtype))
      .define("RESULT", glsl_name(results.output().dtype))
      .define("SPLIT", spans > 1)
      .define("ROWS", rows)
      .define("LANES", lanes)
      .define("VECTORS", vectors)
      .define("KEYS", keys_at_once);
  for (const View* operand : {&attention.query, &attention.key, &attention.value})
    push_tensor(launch, width, *operand);
  push_tensor(launch, width, results.output(), true);
  if (attention.mask) {
    const auto is_repeated = [&](int dim) {
      return mask.sizes[dim] == 1 || mask.strides[dim] == 0;
    };
    launch.define("MASK", glsl_name(mask.dtype))
        .define("MASK_ROWS", is_repeated(1) && is_repeated(2) ? 1 : rows);
    push_tensor(launch, width, mask);
  }
  launch.writes(results.log_sums());
  for (const int64_t count :
       {row_blocks, attention.key_heads(), attention.batch(), attention.queries()})
    width.push_divisor(launch, count);
  for (const int64_t count :
       {attention.heads() / attention.key_heads(), keys, span, key_features, value_features})
    launch.push(static_cast<int32_t>(count));
  launch.push(static_cast<float>(attention.scale))
      .computes(attention.log_sums.numel() * keys,
                4.0 * static_cast<double>(key_features + value_features));
  const int vector_width = widest_vector(attention.key.dtype);
  const std::array<fusion::Streamed, 2> streamed{
      {{attention.key, vector_width}, {attention.value, vector_width}}};
  results.run(launch, spans * attention.batch() * attention.key_heads() * row_blocks, streamed);
}

}  // namespace hekla::kernels
