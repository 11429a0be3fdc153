// The packed formats of weights. Each has its GLSL in formats/. Weights are (outputs, inputs), and
// the views must stay in place while they are used.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "kernels/core/view.h"
#include "kernels/gemm/packed.h"

namespace hekla::kernels {

PackedWeights int8_weights(const View& weights);

// The numbers of glsl/float8.glsl.
using Float8Format = std::array<int, 5>;

struct BlockScales {
  View scales;  // Float32 (batch, block of outputs, block of inputs).
  int outputs;
  int inputs;
};

// `bytes` is (batch, outputs, inputs).
PackedWeights float8_weights(const View& bytes, const Float8Format& format,
                             const std::optional<BlockScales>& blocks);

// Int32 (outputs / 8, inputs / (32 × words), 32, words), in CUDA's order, from UInt8 (outputs,
// inputs / 2) in which the high nibble of a byte comes first. Both are contiguous.
void pack_int4(const View& packed, const View& bytes);
// `grids` is contiguous (groups, outputs, 2), and aligned to a pair.
PackedWeights int4_weights(const View& packed, const View& grids);

// Contiguous parts of bitsandbytes' 4-bit weights. formats/codebook.glsl explains them.
struct Codebook {
  View bytes;
  View values;
  View scales;
  int64_t block;
  std::optional<std::array<View, 3>> nested;  // The scales' values, outer scales and offset.
};
PackedWeights codebook_weights(const Codebook& parts, int64_t outputs, int64_t inputs);

struct GgufFormat {
  std::string_view name;
  const char* file;
  int64_t block_weights;
  int64_t block_bytes;
  int64_t alignment;  // Of each row, in bytes.
};
std::span<const GgufFormat> gguf_formats();
// `bytes` has a dense row of whole blocks for each output.
PackedWeights gguf_weights(const View& bytes, const GgufFormat& format);

}  // namespace hekla::kernels
