#include "kernels/quantised/formats.h"

#include <bit>

#include "kernels/elementwise/elementwise.h"

namespace hekla::kernels {
namespace {

// Whether runs of a byte for each weight are whole, aligned vectors.
bool has_byte_runs(const View& bytes) {
  const int last = bytes.rank() - 1;
  int64_t bits = 0;
  for (int dim = 0; dim < last; ++dim) bits |= bytes.sizes[dim] > 1 ? bytes.strides[dim] : 0;
  return bytes.strides[last] == 1 && bytes.sizes[last] % kRunLength == 0 &&
         bits % kVectorBytes == 0 && bytes.is_aligned(kVectorBytes);
}

void push_strided(gpu::Launch& launch, const View& view) {
  launch.reads(view);
  for (const int64_t stride : view.strides) launch.push(stride);
}

}  // namespace

PackedWeights int8_weights(const View& weights) {
  return {.format = "kernels/quantised/formats/int8.glsl",
          .outputs = weights.sizes[0],
          .inputs = weights.sizes[1],
          .is_in_runs = has_byte_runs(weights),
          .push = [&weights](gpu::Launch& launch, IndexWidth) { push_strided(launch, weights); }};
}

PackedWeights float8_weights(const View& bytes, const Float8Format& format,
                             const std::optional<BlockScales>& blocks) {
  const auto push = [&, format](gpu::Launch& launch, IndexWidth) {
    for (int number = 0; number < std::ssize(format); ++number)
      launch.define("FLOAT8", format[number], number);
    push_strided(launch, bytes);
    if (!blocks) return;
    launch.define("BLOCK_OUTPUTS", blocks->outputs).define("BLOCK_INPUTS", blocks->inputs);
    push_strided(launch, blocks->scales);
  };
  return {.format = "kernels/quantised/formats/float8.glsl",
          .outputs = bytes.sizes[1],
          .inputs = bytes.sizes[2],
          .is_in_runs = has_byte_runs(bytes) && (!blocks || blocks->inputs % kRunLength == 0),
          .push = push};
}

void pack_int4(const View& packed, const View& bytes) {
  if (packed.empty()) return;
  const int64_t words = packed.sizes[3];
  const int64_t row = bytes.sizes[1];
  const Dims sizes{packed.sizes[0], packed.sizes[1], 8, 4, words};
  Map map({"kernels/quantised/pack_int4.glsl", "pack_nibbles"}, DType::Int32,
          {packed.address, packed.dtype, sizes, contiguous_strides(sizes)});
  for (uint64_t pair = 0; pair < 4; ++pair) {
    map.input(
        View{bytes.address + 4 * pair, bytes.dtype, sizes, {8 * row, 16 * words, row, 1, 16}});
  }
  map.run();
}

PackedWeights int4_weights(const View& packed, const View& grids) {
  const int64_t inputs = packed.sizes[1] * packed.sizes[3] * kRunLength;
  const int64_t group = inputs / std::max<int64_t>(grids.sizes[0], 1);
  const auto push = [&, group](gpu::Launch& launch, IndexWidth width) {
    launch.define("GRID", glsl_name(grids.dtype))
        .define("WORDS", packed.sizes[3])
        .reads(packed)
        .reads(grids);
    width.push(launch, packed.sizes[1]);
    width.push(launch, grids.sizes[1]);
    width.push_divisor(launch, group);
    width.push(launch, 0);
  };
  return {.format = "kernels/quantised/formats/int4.glsl",
          .outputs = grids.sizes[1],
          .inputs = inputs,
          .is_in_runs = group % kRunLength == 0,
          .neighbours = 4,
          .push = push};
}

PackedWeights codebook_weights(const Codebook& parts, int64_t outputs, int64_t inputs) {
  const auto push = [&parts, inputs](gpu::Launch& launch, IndexWidth) {
    launch.define("BLOCK_BITS", std::countr_zero(static_cast<uint64_t>(parts.block)))
        .define("NESTED", parts.nested.has_value())
        .reads(parts.bytes)
        .reads(parts.values)
        .reads(parts.scales);
    if (parts.nested) {
      for (const View& part : *parts.nested) launch.reads(part);
    }
    launch.push(inputs);
  };
  return {.format = "kernels/quantised/formats/codebook.glsl",
          .outputs = outputs,
          .inputs = inputs,
          .is_in_runs =
              (inputs | parts.block) % kRunLength == 0 && parts.bytes.is_aligned(kVectorBytes),
          .push = push};
}

std::span<const GgufFormat> gguf_formats() {
  static constexpr std::array kFormats{
      GgufFormat{"Q4_0", "kernels/quantised/formats/q4_0.glsl", 32, 18, 2},
      GgufFormat{"Q8_0", "kernels/quantised/formats/q8_0.glsl", 32, 34, 2},
      GgufFormat{"Q4_K", "kernels/quantised/formats/q4_k.glsl", 256, 144, kVectorBytes},
      GgufFormat{"Q6_K", "kernels/quantised/formats/q6_k.glsl", 256, 210, 2},
  };
  return kFormats;
}

PackedWeights gguf_weights(const View& bytes, const GgufFormat& format) {
  return {.format = format.file,
          .outputs = bytes.sizes[0],
          .inputs = bytes.sizes[1] / format.block_bytes * format.block_weights,
          .push = [&bytes](gpu::Launch& launch, IndexWidth) {
            launch.reads(bytes).push(bytes.strides[0]);
          }};
}

}  // namespace hekla::kernels
