// Finds the entry of one rank in each row, without sorting. A workgroup takes a row.
//
// Each pass counts the next digit of the keys that still match, which fixes that digit of the
// answer. A last pass finds the entry among those of equal key. CHOICE is a kernels::Rank::Kind.
// With KEEPS, the last pass instead copies that entry and all that come before it, in the row's
// order.

#include "kernels/glsl/subgroups.glsl"
#include "kernels/sort/entries.glsl"

struct Parameters {
  ENTRY_PARAMETERS
  int rank;
};
#include "gpu/compiler/parameters.glsl"

#define GIVEN 0
#define MEDIAN 1

#define DIGITS WORKGROUP_SIZE
#define DIGIT_BITS 8
#define SUBGROUPS (WORKGROUP_SIZE / SUBGROUP_SIZE)

shared int counts[DIGITS];
shared int subgroup_totals[SUBGROUPS];
shared int nan_count;
shared int chosen_thread;
shared int rank_within;

int thread;
Index offsets[4];

// Of the counts of the threads before this one. A barrier must follow.
int total_before(int count) {
  int before = sum_before(count);
  if (gl_SubgroupInvocationID == SUBGROUP_SIZE - 1) subgroup_totals[gl_SubgroupID] = before + count;
  barrier();
  for (uint other = 0; other < gl_SubgroupID; ++other) before += subgroup_totals[other];
  return before;
}

// Picks the thread whose share of `count` entries holds the one of that rank, and its rank there.
void choose_thread(int count, int rank) {
  const int before = total_before(count);
  if (before <= rank && rank < before + count) {
    chosen_thread = thread;
    rank_within = rank - before;
  }
  barrier();
}

void count_digits(Key known, int shift, int size) {
  const bool is_first = shift == SIZE(TYPE) * 8 - DIGIT_BITS;
  // The mask leaves out the bits above the dtype's, which a NaN's key has.
  const Key known_bits = (Key(1) << SIZE(TYPE) * 8 - 1 << 1) - (Key(1) << shift << DIGIT_BITS);
  counts[thread] = 0;
  barrier();
  for (int start = 0; start < size; start += WORKGROUP_SIZE * ITEMS) {
    Key values[ITEMS];
    [[unroll]] for (int item = 0; item < ITEMS; ++item) {
      values[item] = LOAD_VALUE(offsets, min(start + item * WORKGROUP_SIZE + thread, size - 1));
    }
    [[unroll]] for (int item = 0; item < ITEMS; ++item) {
      const Key key = ascending_key(values[item]);
      if (start + item * WORKGROUP_SIZE + thread < size && (key & known_bits) == known) {
        atomicAdd(counts[uint(key >> shift) & DIGITS - 1], 1);
        if (IS_FLOAT(TYPE) && is_first && key == ~Key(0)) atomicAdd(nan_count, 1);
      }
    }
  }
  barrier();
}

int wanted_rank(int size) {
  const int numbers = size - nan_count;
  if (CHOICE == GIVEN) return parameters.rank;
  if (CHOICE == MEDIAN) return numbers < size ? numbers : (size - 1) / 2;
  return ((numbers > 0 ? numbers : size) - 1) / 2;
}

const Key key_bits = (Key(1) << SIZE(TYPE) * 8 - 1 << 1) - 1;

// The entries whose key is `known` come last, and only the first `ties` of them are kept.
void keep_winners(Key known, int ties, int size) {
  const bool descends = parameters.flipped_bits != 0;
  const int kept = descends ? size - parameters.rank : parameters.rank + 1;
  ivec2 starts = ivec2(0, kept - ties);
  for (int start = thread * ITEMS; start < size + thread * ITEMS; start += WORKGROUP_SIZE * ITEMS) {
    Key values[ITEMS];
    int marks[ITEMS];  // Winners count in the low half, and ties in the high one.
    int count = 0;
    [[unroll]] for (int item = 0; item < ITEMS; ++item) {
      values[item] = LOAD_VALUE(offsets, min(start + item, size - 1));
      const Key key = ascending_key(values[item]) & key_bits;
      marks[item] =
          start + item >= size ? 0 : (key == known ? 1 << 16 : int(key > known == descends));
      count += marks[item];
    }
    int before = total_before(count);
    if (thread == WORKGROUP_SIZE - 1) rank_within = before + count;
    barrier();
    [[unroll]] for (int item = 0; item < ITEMS; ++item) {
      const int place = marks[item] == 1 ? starts.x + (before & 0xffff) : starts.y + (before >> 16);
      if (marks[item] != 0 && place < kept) {
        STORE_VALUE(offsets, place, values[item]);
        STORE_POSITION(offsets, place, start + item);
      }
      before += marks[item];
    }
    starts += ivec2(rank_within & 0xffff, rank_within >> 16);
  }
}

void main() {
  thread = int(gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID);
  locate(parameters.rows.batch, Index(group_index()), offsets);
  const int size = int(parameters.rows.size);
  if (thread == 0) nan_count = 0;

  Key known = 0;
  int rank = -1;
  for (int shift = SIZE(TYPE) * 8 - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
    count_digits(known, shift, size);
    choose_thread(counts[thread], rank < 0 ? wanted_rank(size) : rank);
    known |= Key(chosen_thread) << shift;
    rank = rank_within;
  }

  if (KEEPS != 0) {
    keep_winners(known, parameters.flipped_bits != 0 ? counts[chosen_thread] - rank : rank + 1,
                 size);
    return;
  }

  // Threads take stretches of what is left of the row, until those are single entries.
  int first = 0;
  for (int left = size; left > 1;) {
    const int stretch = (left + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE;
    int equals = 0;
    for (int place = thread * stretch; place < min((thread + 1) * stretch, left); ++place) {
      equals += int((ascending_key(LOAD_VALUE(offsets, first + place)) & key_bits) == known);
    }
    choose_thread(equals, rank);
    first += chosen_thread * stretch;
    left = min(stretch, left - chosen_thread * stretch);
    rank = rank_within;
  }
  if (thread == 0) {
    STORE_VALUE(offsets, 0, LOAD_VALUE(offsets, first));
    STORE_POSITION(offsets, 0, first);
  }
}
