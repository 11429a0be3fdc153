// Counts the nonzero elements in each part of the input or, given SHAPE_RANK, writes their
// coordinates after those of the parts before.
//
// A workgroup walks along one part. On each trip a subgroup takes SLOTS runs of elements, one after
// another, and ranks them by ballot.

#include "kernels/glsl/subgroups.glsl"
#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

DECLARE_INDEXER(Elements, RANK, 1)

struct Parameters {
  uint64_t source;
  uint64_t counts;
  Index size;
  Index part_length;
  Elements elements;
#ifdef SHAPE_RANK
  uint64_t coordinates;
  Index rows;
  Index columns;
  Index row_stride;
  Index column_stride;
  Divisor shape[SHAPE_RANK];
#endif
};
#include "gpu/compiler/parameters.glsl"

#define SUBGROUPS (WORKGROUP_SIZE / SUBGROUP_SIZE)

shared Index subgroup_counts[SUBGROUPS];

// Turns a subgroup's count into the workgroup's, and returns that of the subgroups before.
Index scan_subgroups(inout Index count) {
  barrier();
  if (gl_SubgroupInvocationID == 0) subgroup_counts[gl_SubgroupID] = count;
  barrier();
  Index before = 0;
  count = 0;
  for (uint other = 0; other < SUBGROUPS; ++other) {
    if (other == gl_SubgroupID) before = count;
    count += subgroup_counts[other];
  }
  return before;
}

#ifdef SHAPE_RANK
void write_coordinates(Index row, Index position) {
  if (row >= parameters.rows) return;
  [[unroll]] for (int dim = 0; dim < SHAPE_RANK; ++dim) {
    const Index column = parameters.columns - 1 - dim;
    if (column >= 0) {
      STORE(i64, parameters.coordinates,
            row * parameters.row_stride + column * parameters.column_stride,
            peel(position, parameters.shape[dim]));
    }
  }
}
#endif

void main() {
  const Index part = Index(group_index());
  const Index start = part * parameters.part_length;
  const Index end = start + min(parameters.part_length, parameters.size - start);
  const int place = int(gl_SubgroupID * SUBGROUP_SIZE * SLOTS + gl_SubgroupInvocationID);

  Index found = 0;
#ifdef SHAPE_RANK
  if (LOAD(i64, parameters.counts, part) == 0) return;
  for (Index other = Index(gl_LocalInvocationIndex); other < part; other += WORKGROUP_SIZE) {
    found += Index(LOAD(i64, parameters.counts, other));
  }
  found = subgroup_sum(found);
  scan_subgroups(found);
#endif

  for (Index trip = start; trip < end; trip += WORKGROUP_SIZE * SLOTS) {
    bool hits[SLOTS];
    // Clamping in place of a test lets all the loads be in flight at once.
    [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
      const Index position = trip + place + slot * SUBGROUP_SIZE;
      Index offsets[1];
      locate(parameters.elements, min(position, end - 1), offsets);
      hits[slot] = is_nonzero(LOAD(INPUT, parameters.source, offsets[0])) && position < end;
    }
#ifdef SHAPE_RANK
    Index ranks[SLOTS];
    Index count = 0;
    [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
      const uvec4 ballot = subgroupBallot(hits[slot]);
      ranks[slot] = count + Index(subgroupBallotExclusiveBitCount(ballot));
      count += Index(subgroupBallotBitCount(ballot));
    }
    const Index first_row = found + scan_subgroups(count);
    [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
      if (hits[slot])
        write_coordinates(first_row + ranks[slot], trip + place + slot * SUBGROUP_SIZE);
    }
    found += count;
#else
    [[unroll]] for (int slot = 0; slot < SLOTS; ++slot)
      found += Index(hits[slot]);
#endif
  }

#ifndef SHAPE_RANK
  found = subgroup_sum(found);
  scan_subgroups(found);
  if (gl_LocalInvocationIndex == 0) STORE(i64, parameters.counts, part, found);
#endif
}
