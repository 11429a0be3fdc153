// Flex attention's part of flash.glsl. The generated text MODIFIERS ends the kernel, and defines
// the functions below; the last two only with CHANGES_SCORES. Where a score is not `is_used`, they
// neither load nor report a fault.
//
// A byte for each block of queries and keys says whether it is hidden, shown, or left to
// is_visible. With STRADDLES, a tile's step may reach into several blocks.

#ifdef IS_FLEX
bool is_visible(bool is_used, int item, int head, int query, int key);
float modify_score(bool is_used, int item, int head, int query, int key, float score);
// With `adds`, it also adds to the gradients of the tensors that modify_score reads.
float score_gradient(bool is_used, int item, int head, int query, int key, float score,
                     float gradient, bool adds);

ivec2 block_of(int query, int key) {
  return ivec2(quotient(min(query, QUERY_END - 1), parameters.block_queries),
               quotient(min(key, KEY_END - 1), parameters.block_keys));
}

int kind_of(uint head, ivec2 block) {
  return LOAD(u8, parameters.blocks.address,
              offset_of(parameters.blocks, batch, head, block.x) + block.y);
}

// Of so many queries and keys from the first.
int summary_of_blocks(uint head, ivec2 first, ivec2 counts) {
  const ivec2 low = block_of(first.x, first.y);
  int kind = kind_of(head, low);
#if STRADDLES
  const ivec2 high = block_of(first.x + counts.x - 1, first.y + counts.y - 1);
  for (int row = low.x; row <= high.x; ++row) {
    for (int column = low.y; column <= high.y; ++column) {
      if (kind_of(head, ivec2(row, column)) != kind) kind = MIXED;
    }
  }
#endif
  return kind;
}

// Whether a score takes part.
bool is_shown(uint head, int query, int key, bool is_mixed) {
  const bool exists = query < QUERY_END && key < KEY_END;
  if (!is_mixed) return exists;
  const int kind = STRADDLES != 0 ? kind_of(head, block_of(query, key)) : MIXED;
  const bool asks = exists && kind == MIXED;
  return is_visible(asks, int(batch), int(head), query, key) && asks || exists && kind == SHOWN;
}
#endif
