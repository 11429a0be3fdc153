// One pass of a radix sort, over the eight bits of each key at `shift`.
//
// A workgroup takes one part of a row. Without MOVES it counts the part's digits. Those counts are
// then summed in order of digit and part, which tells each part where its entries go. With MOVES it
// ranks a tile at a time by ballots, and arranges the tile in shared memory so that stores
// coalesce.

#include "kernels/glsl/subgroups.glsl"
#include "kernels/sort/entries.glsl"

struct Parameters {
  ENTRY_PARAMETERS
  uint64_t counts;
  int part_length;
  int shift;
  int kept;
};
#include "gpu/compiler/parameters.glsl"

#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)
#define SUBGROUPS (WORKGROUP_SIZE / SUBGROUP_SIZE)
#define TILE (WORKGROUP_SIZE * ITEMS)
#define FOR_EACH_ITEM [[unroll]] for (int item = 0; item < ITEMS; ++item)

// Each thread keeps the books for a few consecutive digits.
#define OWNED (DIGITS / WORKGROUP_SIZE)
#define FOR_EACH_OWNED [[unroll]] for (int owned = 0; owned < OWNED; ++owned)
#define OWNED_DIGIT (thread * OWNED + owned)

int thread;
Index offsets[4];

int digit_of(Key bits) { return int(KEY_OF(bits) >> parameters.shift) & DIGITS - 1; }

// An index within the tile. A subgroup's items are consecutive.
int place_of(const int item) {
  return int((gl_SubgroupID * ITEMS + item) * SUBGROUP_SIZE + gl_SubgroupInvocationID);
}

#if MOVES
shared int subgroup_counts[SUBGROUPS][DIGITS];
shared int subgroup_totals[SUBGROUPS];
shared int displacements[DIGITS];  // From a place in the arranged tile to one in the row.
shared Key arranged[TILE];

// Counts `digit`, and returns how many of this subgroup's entries before this one have it too.
int rank_in_subgroup(int digit) {
  uvec4 peers = subgroupBallot(true);
  [[unroll]] for (int bit = 0; bit < DIGIT_BITS; ++bit) {
    const bool is_set = (digit >> bit & 1) != 0;
    peers &= subgroupBallot(is_set) ^ (is_set ? 0u : ~0u);
  }
  const ivec2 all_peers = bitCount(peers.xy);
  const ivec2 lower_peers = bitCount(peers.xy & gl_SubgroupLtMask.xy);
  const int lower = lower_peers.x + (SUBGROUP_SIZE > 32 ? lower_peers.y : 0);
  const int earlier = subgroup_counts[gl_SubgroupID][digit];
  subgroupBarrier();
  if (lower == 0) {
    subgroup_counts[gl_SubgroupID][digit] =
        earlier + all_peers.x + (SUBGROUP_SIZE > 32 ? all_peers.y : 0);
  }
  subgroupBarrier();
  return earlier + lower;
}

// Turns each count into the place in the arranged tile where those entries start, and moves on
// `next`, the places in the row where each owned digit's entries go.
void lay_out_tile(inout int next[OWNED]) {
  int total = 0;
  FOR_EACH_OWNED {
    [[unroll]] for (int other = 0; other < SUBGROUPS; ++other) {
      total += subgroup_counts[other][OWNED_DIGIT];
    }
  }
  int place = sum_before(total);
  if (gl_SubgroupInvocationID == SUBGROUP_SIZE - 1) subgroup_totals[gl_SubgroupID] = place + total;
  barrier();
  for (uint other = 0; other < gl_SubgroupID; ++other) place += subgroup_totals[other];
  FOR_EACH_OWNED {
    displacements[OWNED_DIGIT] = next[owned] - place;
    [[unroll]] for (int other = 0; other < SUBGROUPS; ++other) {
      const int count = subgroup_counts[other][OWNED_DIGIT];
      subgroup_counts[other][OWNED_DIGIT] = place;
      place += count;
      next[owned] += count;
    }
  }
}

void move_tile(Index start, int size, inout int next[OWNED]) {
  Key values[ITEMS];
  int positions[ITEMS];
  FOR_EACH_ITEM {
    const Index index = start + min(place_of(item), size - 1);
    values[item] = LOAD_VALUE(offsets, index);
    positions[item] = LOAD_POSITION(offsets, index);
  }
  FOR_EACH_OWNED {
    [[unroll]] for (int other = 0; other < SUBGROUPS; ++other) {
      subgroup_counts[other][OWNED_DIGIT] = 0;
    }
  }
  barrier();

  // Items past the end take the last digit, which leaves them at the end.
  int digits[ITEMS];
  int ranks[ITEMS];
  FOR_EACH_ITEM {
    digits[item] = place_of(item) < size ? digit_of(values[item]) : DIGITS - 1;
    ranks[item] = rank_in_subgroup(digits[item]);
  }
  barrier();
  lay_out_tile(next);
  barrier();
  FOR_EACH_ITEM {
    ranks[item] += subgroup_counts[gl_SubgroupID][digits[item]];
    arranged[ranks[item]] = values[item];
  }
  barrier();

  int targets[ITEMS];
  FOR_EACH_ITEM {
    const int place = item * WORKGROUP_SIZE + thread;
    const Key bits = arranged[place];
    targets[item] = place < size ? place + displacements[digit_of(bits)] : parameters.kept;
    if (targets[item] < parameters.kept) STORE_VALUE(offsets, targets[item], bits);
  }
  barrier();
  FOR_EACH_ITEM arranged[ranks[item]] = Key(positions[item]);
  barrier();
  FOR_EACH_ITEM {
    if (targets[item] < parameters.kept) {
      STORE_POSITION(offsets, targets[item], int(arranged[item * WORKGROUP_SIZE + thread]));
    }
  }
}
#else
shared int part_counts[DIGITS];

void count_tile(Index start, int size) {
  Key values[ITEMS];
  FOR_EACH_ITEM values[item] = LOAD_VALUE(offsets, start + min(place_of(item), size - 1));
  FOR_EACH_ITEM {
    const int digit = place_of(item) < size ? digit_of(values[item]) : -1;
    // High digits are often all alike, and would queue for one counter.
    const bool are_alike = subgroupAllEqual(digit);
    if (digit >= 0 && (!are_alike || gl_SubgroupInvocationID == 0)) {
      atomicAdd(part_counts[digit], are_alike ? SUBGROUP_SIZE : 1);
    }
  }
}
#endif

void main() {
  thread = int(gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID);
  Index row = Index(group_index());
  const Index part = peel(row, parameters.parts);
  locate(parameters.rows.batch, row, offsets);
  const Index start = part * parameters.part_length;
  const Index end = start + min(parameters.part_length, parameters.rows.size - start);
  const uint64_t counts =
      ADDRESS(i32, parameters.counts, int64_t(row) * DIGITS * parameters.parts.value);

#if MOVES
  int next[OWNED];
  FOR_EACH_OWNED {
    const Index earlier = OWNED_DIGIT * parameters.parts.value + part;
    next[owned] = earlier == 0 ? 0 : LOAD(i32, counts, earlier - 1);
  }
  for (Index tile = start; tile < end; tile += TILE)
    move_tile(tile, int(min(end - tile, TILE)), next);
#else
  FOR_EACH_OWNED part_counts[OWNED_DIGIT] = 0;
  barrier();
  for (Index tile = start; tile < end; tile += TILE) count_tile(tile, int(min(end - tile, TILE)));
  barrier();
  FOR_EACH_OWNED {
    STORE(i32, counts, OWNED_DIGIT * parameters.parts.value + part, part_counts[OWNED_DIGIT]);
  }
#endif
}
