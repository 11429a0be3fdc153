// The part of reduce.glsl that makes states and merges them between threads and launches.

layout(buffer_reference, scalar,
       buffer_reference_align = SIZE(COMMON) == 8 || INDEX_BITS == 64 ? 8 : 4) buffer StoredState {
  State state;
};

StoredState stored_state(uint64_t base, Index slice, int parts, Index which) {
  return StoredState(base + uint64_t((int64_t(slice) * parts + which) * STATE_BYTES));
}

void store_state(Index slice, State state) {
  stored_state(parameters.states_written, slice, parameters.parts, part).state = state;
}

#define STATES_PER_TRIP 4

// Merges the states of the parts `first`, `first + step` and so on.
State merge_stored(Index slice, int first, int step) {
  State state = identity();
  for (; first < parameters.parts_read; first += STATES_PER_TRIP * step) {
    State loaded[STATES_PER_TRIP];
    [[unroll]] for (int slot = 0; slot < STATES_PER_TRIP; ++slot) {
      const int which = first + slot * step;
      loaded[slot] = identity();
      if (which < parameters.parts_read) {
        loaded[slot] =
            stored_state(parameters.states_read, slice, parameters.parts_read, which).state;
      }
    }
    state = merge(state, merge(merge(loaded[0], loaded[1]), merge(loaded[2], loaded[3])));
  }
  return state;
}

State states[COLUMNS];

// Leaves the last chunk loaded.
void gather(Index first, Index trip) {
#ifdef CENTRE
  [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
    slice_offsets[CENTRE] = origins[CENTRE] + column * parameters.kept.strides[0][CENTRE];
    centres[column] = GIVEN_OR(CENTRE, 0);
  }
#endif
  for (chunk_start = first;; chunk_start += trip) {
    fetch(true);
    neutralise_ends();
    [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
      states[column] = merge(states[column], summarise(column));
    }
    if (chunk_start + trip >= part_end) break;
  }
}

shared State shared_states[COLUMNS][WORKGROUP_SIZE];

#define SHUFFLE_FIELD(Type, name) other.name = subgroupShuffleXor(states[column].name, distance);

#define TAKE_FIELD(Type, name) states[0].name = subgroupShuffle(states[0].name, leader);

int team_span() { return 1 << parameters.team_shift + parameters.team_bits; }

void merge_within_subgroup() {
  const uint end = min(team_span(), SUBGROUP_SIZE);
  for (uint distance = 1 << parameters.team_shift; distance < end; distance *= 2) {
    [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
      State other;
      STATE(SHUFFLE_FIELD)
      states[column] = merge(states[column], other);
    }
  }
}

void share_states() {
  merge_within_subgroup();
  [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
    shared_states[column][thread] = states[column];
  }
  barrier();
}

// Merges one state from each subgroup that a team reaches into.
State merge_shared(int column, int which_team) {
  const int first = parameters.team_shift == 0 ? which_team << parameters.team_bits : which_team;
  const int step = max(1 << parameters.team_shift, SUBGROUP_SIZE);
  State state = shared_states[column][first];
  for (int distance = step; distance < team_span(); distance += step) {
    state = merge(state, shared_states[column][first + distance]);
  }
  return state;
}

// For one column. The whole workgroup must call it. Without REVISITS, only the first member's
// counts.
State team_state(Index slice) {
#if SOURCE == STATES
  states[0] = identity();
  if (slice < parameters.slices) states[0] = merge_stored(slice, member, 1 << parameters.team_bits);
#endif
  if (parameters.team_bits == 0 || team_span() <= SUBGROUP_SIZE) {
    merge_within_subgroup();
    // Members merge in different orders, which may round differently.
    const uint leader = gl_SubgroupInvocationID - (member << parameters.team_shift);
    if (REVISITS) {
      STATE(TAKE_FIELD)
    }
    return states[0];
  }
  share_states();
  if (!REVISITS && member != 0) return states[0];
  return merge_shared(0, team);
}
