#include "kernels/attention/flex.h"

#include <algorithm>

#include "kernels/attention/operands.h"

namespace hekla::kernels {

void map_blocks(const View& blocks, const BlockLists& partial,
                const std::optional<BlockLists>& full) {
  const BlockLists& other = full ? *full : partial;
  const IndexWidth width = IndexWidth::covering({&blocks, &partial.indices, &other.indices});
  gpu::Launch launch(blocks.device(), "kernels/attention/block_map.glsl");
  width.define(launch);
  launch.define("LISTS", full ? 2 : 1).writes(blocks);
  for (const BlockLists* lists : {&partial, &other}) {
    push_tensor(launch, width, lists->counts.unsqueeze(3));
    push_tensor(launch, width, lists->indices);
  }
  for (int dim = 3; dim > 0; --dim) width.push_divisor(launch, blocks.sizes[dim]);
  for (const int64_t number : {blocks.numel(), partial.indices.sizes[3], other.indices.sizes[3]}) {
    width.push(launch, number);
  }
  launch.computes(blocks.numel() * partial.indices.sizes[3], gpu::kOperationsPerAccess)
      .dispatch(divide_up(blocks.numel(), gpu::kDefaultWorkgroupSize));
}

int64_t largest_index(const Modifiers& modifiers) {
  int64_t largest = modifiers.blocks.extent();
  for (const gpu::Range& range : modifiers.operands) {
    largest = std::max(largest, static_cast<int64_t>(range.end - range.begin));
  }
  return largest;
}

void describe_modifiers(gpu::Launch& launch, IndexWidth width, const Modifiers& modifiers,
                        FlashPass pass, const FlashTiling& tiling) {
  const bool by_keys = pass == FlashPass::KeyGradient;
  const View& blocks = modifiers.blocks;
  const auto straddles = [&](int dim, int64_t size, bool are_rows) {
    return blocks.sizes[dim] > 1 && size % (are_rows ? tiling.rows : tiling.block) != 0;
  };
  launch.define("MODIFIERS", modifiers.source)
      .define("IS_FLEX", 1)
      .define("CHANGES_SCORES", modifiers.changes_scores)
      .define("FINDS_MAXIMA", modifiers.maxima.has_value())
      .define("STRADDLES", straddles(2, modifiers.block_queries, !by_keys) ||
                               straddles(3, modifiers.block_keys, by_keys))
      .writes(modifiers.maxima ? gpu::Range(*modifiers.maxima) : gpu::Range());
  push_tensor(launch, width, blocks);
  width.push_divisor(launch, modifiers.block_queries);
  width.push_divisor(launch, modifiers.block_keys);

  launch.align(sizeof(uint64_t))
      .define("PROLOGUE_WORDS", modifiers.operands.size() + modifiers.words.size() + 1);
  for (int64_t number = 0; number < std::ssize(modifiers.operands); ++number) {
    const gpu::Range& range = modifiers.operands[number];
    by_keys&& number == modifiers.summed_operand ? launch.writes(range) : launch.reads(range);
  }
  for (const int64_t word : modifiers.words) launch.push(word);
  launch.push<int64_t>(0);  // GLSL has no empty arrays.
}

}  // namespace hekla::kernels
