// Flex attention's part in a pass of flash attention. The host half of modifiers.glsl.
#pragma once

#include <optional>

#include "gpu/launch.h"
#include "kernels/attention/problem.h"
#include "kernels/attention/tiling.h"
#include "kernels/core/indexing.h"

namespace hekla::kernels {

// A row of key blocks for each (batch, head, query block), in int32: `counts` says how many of
// `indices` are in use.
struct BlockLists {
  View counts;
  View indices;
};

// Fills the contiguous Modifiers::blocks.
void map_blocks(const View& blocks, const BlockLists& partial,
                const std::optional<BlockLists>& full);

int64_t largest_index(const Modifiers& modifiers);
// Appends the last of flash.glsl's parameters.
void describe_modifiers(gpu::Launch& launch, IndexWidth width, const Modifiers& modifiers,
                        FlashPass pass, const FlashTiling& tiling);

}  // namespace hekla::kernels
