// Sorts runs of 2^run_bits entries in shared memory, and keeps the first `kept` of each.
//
// A workgroup takes as many runs as it has room for. Ties go to the earlier entry, which makes the
// bitonic network stable. A thread holds eight entries at a time, so three of the network's steps
// cost one pass through shared memory. Once sorted blocks are as long as what is kept, each merge
// keeps only its lesser half.

#include "kernels/sort/entries.glsl"

struct Parameters {
  ENTRY_PARAMETERS
  int run_bits;
  int kept;
};
#include "gpu/compiler/parameters.glsl"

#define CAPACITY (WORKGROUP_SIZE * ITEMS)
#define ITEM_BITS 3

// A key, and as `x` its index within the run.
#if IS_WIDE
// A uvec3 would be padded, and overflow shared memory.
struct Tagged {
  uint x;
  uint low;
  uint high;
};
#define TAG(key, index) Tagged(index, uint(key), uint(key >> 32))
bool precedes(Tagged first, Tagged second) {
  if (first.high != second.high) return first.high < second.high;
  return pack64(uvec2(first.x, first.low)) < pack64(uvec2(second.x, second.low));
}
#else
#define Tagged uvec2
#define TAG(key, index) uvec2(index, key)
bool precedes(Tagged first, Tagged second) { return pack64(first) < pack64(second); }
#endif

// The gaps spread threads that are eight entries apart over all banks.
shared Tagged tagged[CAPACITY + CAPACITY / ITEMS / 2];
#define TAGGED(place) tagged[(place) + ((place) >> ITEM_BITS + 1)]

// Finds the run that holds `place`, and returns its length, which is zero past the last run.
int locate_run(int place, out Index offsets[4], out Index run) {
  Index row =
      Index(group_index()) * (CAPACITY >> parameters.run_bits) + (place >> parameters.run_bits);
  run = peel(row, parameters.parts);
  locate(parameters.rows.batch, row, offsets);
  return row < parameters.rows.count ? int(min(parameters.rows.size - run * CAPACITY, CAPACITY))
                                     : 0;
}

// Takes the steps that compare across bit `top` and up to two below it, in merges of 2^merge_bits.
// Only the first 2^block_bits entries of each merge are still wanted.
void take_steps(int merge_bits, int block_bits, int top) {
  const int thread = int(gl_LocalInvocationIndex);
  const int low = max(top - (ITEM_BITS - 1), 0);
  int first = thread >> low << low + ITEM_BITS | thread & (1 << low) - 1;
  first = first >> block_bits << merge_bits | first & (1 << block_bits) - 1;
  if (first >= CAPACITY) return;
  const int reversing_bit = merge_bits < parameters.run_bits ? 1 << merge_bits : 0;
  Tagged items[ITEMS];
  [[unroll]] for (int item = 0; item < ITEMS; ++item)
    items[item] = TAGGED(first + (item << low));
  if (block_bits < merge_bits && top == block_bits - 1) {
    [[unroll]] for (int item = 0; item < ITEMS; ++item) {
      const Tagged rival = TAGGED(first + (item << low) + (1 << merge_bits - 1));
      if (precedes(rival, items[item])) items[item] = rival;
    }
  }
  [[unroll]] for (int bit = ITEM_BITS - 1; bit >= 0; --bit) {
    if (low + bit > top) continue;
    [[unroll]] for (int item = 0; item < ITEMS; ++item) {
      if ((item >> bit & 1) != 0) continue;
      const Tagged near = items[item];
      const Tagged far = items[item | 1 << bit];
      const bool swaps = precedes(far, near) != ((first + (item << low) & reversing_bit) != 0);
      items[item] = swaps ? far : near;
      items[item | 1 << bit] = swaps ? near : far;
    }
  }
  [[unroll]] for (int item = 0; item < ITEMS; ++item)
    TAGGED(first + (item << low)) = items[item];
}

void main() {
  const int index_mask = (1 << parameters.run_bits) - 1;
  Index offsets[4];
  Index run;
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    const int place = item * WORKGROUP_SIZE + int(gl_LocalInvocationIndex);
    const int index = place & index_mask;
    Key key = ~Key(0);
    if (index < locate_run(place, offsets, run)) {
      key = KEY_OF(LOAD_VALUE(offsets, run * CAPACITY + index));
    }
    TAGGED(place) = TAG(key, index);
  }
  barrier();

  const int kept_bits = max(findMSB(parameters.kept - 1) + 1, ITEM_BITS);
  for (int merge_bits = 1; merge_bits <= parameters.run_bits; ++merge_bits) {
    const int block_bits = min(merge_bits, kept_bits);
    for (int top = block_bits - 1; top >= 0; top -= ITEM_BITS) {
      take_steps(merge_bits, block_bits, top);
      barrier();
    }
  }

  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    const int place = item * WORKGROUP_SIZE + int(gl_LocalInvocationIndex);
    const int index = place & index_mask;
    if (index < min(locate_run(place, offsets, run), parameters.kept)) {
      const Index from = run * CAPACITY + int(TAGGED(place).x);
      const Index to = run * parameters.kept + index;
      STORE_VALUE(offsets, to, LOAD_VALUE(offsets, from));
      STORE_POSITION(offsets, to, LOAD_POSITION(offsets, from));
    }
  }
}
