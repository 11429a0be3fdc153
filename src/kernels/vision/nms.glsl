// What the two kernels of non-maximum suppression share. They take the boxes in order of score, a
// block of BLOCK at a time.

#include "kernels/glsl/types.glsl"

#define WORDS (BLOCK / 32)

struct Parameters {
  uint64_t boxes;       // Dense rows of left, top, right and bottom, in the order of `order`.
  uint64_t order;       // Each box's number as the caller knows it.
  uint64_t kept;        // The result: numbers from `order`.
  uint64_t kept_boxes;  // The rows of those.
  uint64_t kept_count;
  uint64_t is_beaten;  // A word for each box, set if a box kept from an earlier block overlaps it.
  uint64_t rivals;     // [WORDS][BLOCK]: a bit for each better box of the block that overlaps.
  uint64_t threshold;
  int64_t first;  // The block's first box.
  int count;      // Its number of boxes.
};
#include "gpu/compiler/parameters.glsl"

#define Real VALUE_TYPE(ELEMENT)
#if IS_SAME(ELEMENT, f64)
#define Box dvec4
#else
#define Box vec4
#endif
layout(buffer_reference, scalar, buffer_reference_align = 16) buffer BoxCell { Box box; };

#define BOX_AT(address, index) BoxCell(ADDRESS(ELEMENT, address, int64_t(index) * 4)).box
