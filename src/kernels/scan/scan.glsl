// An inclusive scan along rows, with one of the functions of functions.glsl.
//
// A team (see kernels/reduce/tiling.h) walks along one part of a row, carrying its total from trip
// to trip. On each trip, the members in one subgroup take SLOTS runs of vectors, one after another.
// A member without neighbours (HAS_NEIGHBOURS is 0) scans its vectors as one, in fewer registers.
// No workgroup may wait for another, so rows in several parts take two launches: the first, with
// ONLY_TOTALS, stores the total of each part.

#include "kernels/glsl/rows.glsl"
#include "kernels/glsl/types.glsl"

DECLARE_ROWS(RANK, 3)

struct Parameters {
  uint64_t source;
  uint64_t destination;
  uint64_t positions;
  uint64_t totals;
  Index part_length;
  Divisor tiles;
  Rows rows;
  int parts;
  int team_shift;
  int team_bits;
};
#include "gpu/compiler/parameters.glsl"

#define Value VALUE_TYPE(OUTPUT)
#include "kernels/scan/functions.glsl"

layout(buffer_reference, scalar, buffer_reference_align = 16) buffer Total { State state; };

Total total_of(Index row, Index part) {
  return Total(parameters.totals + uint64_t((int64_t(row) * parameters.parts + part) * 16));
}

int thread;
int member;
int neighbours;  // The members of this team in this subgroup.

// Merges into `state` that of the neighbour `distance` before this one.
void reach_back(inout State state, int distance) {
  const State earlier = SHUFFLED(subgroupShuffleUp, state, uint(distance) << parameters.team_shift);
  if ((member & neighbours - 1) >= distance) state = merge(earlier, state);
}

State of_last_neighbour(State state) {
  return SHUFFLED(subgroupShuffle, state,
                  gl_SubgroupInvocationID | uint(neighbours - 1) << parameters.team_shift);
}

// Returns the total of the neighbours' vectors, and sets what comes before each of this thread's.
State scan_neighbours(State vectors[SLOTS], out State before[SLOTS]) {
  // The slots go in step, so that their shuffles overlap.
  for (int distance = 1; distance < neighbours; distance *= 2) {
    [[unroll]] for (int slot = 0; slot < SLOTS; ++slot)
      reach_back(vectors[slot], distance);
  }
  State total = identity();
  [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
    State earlier = SHUFFLED(subgroupShuffleUp, vectors[slot], 1u << parameters.team_shift);
    if ((member & neighbours - 1) == 0) earlier = identity();
    before[slot] = merge_for_result(total, earlier);
    total = merge(total, of_last_neighbour(vectors[slot]));
  }
  return total;
}

shared State subgroup_totals[WORKGROUP_SIZE];

// The same across the team's subgroups, for `total` as the last function left it.
State scan_subgroups(inout State total) {
  const int team_size = 1 << parameters.team_bits;
  State before = identity();
  if (neighbours == team_size) return before;
  barrier();
  subgroup_totals[thread] = total;
  barrier();
  total = identity();
  for (int other = 0; other < team_size; other += neighbours) {
    if (other == (member & -neighbours)) before = total;
    total = merge(total, subgroup_totals[thread + (other - member << parameters.team_shift)]);
  }
  return before;
}

State team_total(State state) {
  for (int distance = 1; distance < neighbours; distance *= 2) reach_back(state, distance);
  State total = of_last_neighbour(state);
  scan_subgroups(total);
  return total;
}

void write_vector(Index offsets[3], Index position, State before, State items[VECTOR_WIDTH]) {
  uvec4 values = uvec4(0);
  uvec4 positions = uvec4(0);
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
    const State state = merge_for_result(before, items[component]);
    SET_COMPONENT(OUTPUT, values, component, RESULT_OF(state));
#if HAS_POSITIONS
    SET_COMPONENT(i64, positions, component, state.position);
#endif
  }
  STORE_VECTOR(OUTPUT, VECTOR_WIDTH, parameters.destination,
               offsets[1] + position * parameters.rows.steps[1], values);
#if HAS_POSITIONS
  STORE_VECTOR(i64, VECTOR_WIDTH, parameters.positions,
               offsets[2] + position * parameters.rows.steps[2], positions);
#endif
}

void main() {
  thread = int(gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID);
  const int team_size = 1 << parameters.team_bits;
  const int teams = WORKGROUP_SIZE >> parameters.team_bits;
  const int team = parameters.team_shift == 0 ? thread >> parameters.team_bits : thread & teams - 1;
  member = thread >> parameters.team_shift & team_size - 1;
  neighbours = HAS_NEIGHBOURS == 0 ? 1 : min(SUBGROUP_SIZE >> parameters.team_shift, team_size);

  Index part = Index(group_index());
  const Index row = peel(part, parameters.tiles) * teams + team;
  const bool has_row = row < parameters.rows.count;
  Index offsets[3];
  locate(parameters.rows.batch, row, offsets);
  const Index start = part * parameters.part_length;
  const Index end = start + min(parameters.part_length, parameters.rows.size - start);

  State carry = identity();
  if (ONLY_TOTALS == 0 && part > 0) {
    for (Index other = member; has_row && other < part; other += team_size) {
      carry = merge(carry, total_of(row, other).state);
    }
    carry = team_total(carry);
  }

  const int place = ((member & -neighbours) * SLOTS + (member & neighbours - 1)) * VECTOR_WIDTH;
  const int trip_length = team_size * SLOTS * VECTOR_WIDTH;
  for (Index done = 0; done < end - start; done += trip_length) {
    // Totals are of whole trips. They go backwards, to leave in the cache what the scan reads
    // first.
    const Index trip = ONLY_TOTALS != 0 ? end - trip_length - done : start + done;
#define POSITION (trip + place + slot * neighbours * VECTOR_WIDTH)
#define IS_FILLED (has_row && (ONLY_TOTALS != 0 || POSITION < end))
    uvec4 words[SLOTS];
    [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
      if (IS_FILLED) {
        words[slot] = LOAD_VECTOR(INPUT, VECTOR_WIDTH, parameters.source,
                                  offsets[0] + POSITION * parameters.rows.steps[0]);
      }
    }
#define ITEM \
  STATE_OF(CONVERT(OUTPUT, COMPONENT(INPUT, words[slot], component)), POSITION + component)
    State items[SLOTS][VECTOR_WIDTH];
#if HAS_NEIGHBOURS && !ONLY_TOTALS
    State vectors[SLOTS];
    [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
      vectors[slot] = identity();
      if (IS_FILLED) {
        [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
          vectors[slot] = component == 0 ? ITEM : merge_item(vectors[slot], ITEM);
          items[slot][component] = uncorrected(vectors[slot]);
        }
      }
    }
    State before[SLOTS];
    State total = scan_neighbours(vectors, before);
#define BEFORE_VECTOR merge_for_result(earlier, before[slot])
#else
    State total = identity();
    [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
      if (IS_FILLED) {
        [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
          total = slot + component == 0 ? ITEM : merge_item(total, ITEM);
          items[slot][component] = uncorrected(total);
        }
      }
    }
#define BEFORE_VECTOR earlier
#endif
#if !ONLY_TOTALS
    const State earlier = merge_for_result(carry, scan_subgroups(total));
    [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
      if (IS_FILLED) write_vector(offsets, POSITION, BEFORE_VECTOR, items[slot]);
    }
#endif
    carry = merge(carry, total);
  }

#if ONLY_TOTALS
  carry = team_total(carry);
  if (has_row && member == 0) total_of(row, part).state = carry;
#endif
}
