// Merges one kind of state between the threads of a team (see teams.glsl) and between launches.
//
// It needs the struct State, its STATE(FIELD), identity() and merge(). A state takes STATE_BYTES in
// memory, at a multiple of STATE_ALIGNMENT.

layout(buffer_reference, scalar, buffer_reference_align = STATE_ALIGNMENT) buffer
    PASTE(Stored, State) {
  State state;
};
#define STORED(base, index) PASTE(Stored, State)((base) + uint64_t((index) * STATE_BYTES)).state

void store_state(uint64_t base, int64_t index, State state) { STORED(base, index) = state; }
void load_state(uint64_t base, int64_t index, out State state) { state = STORED(base, index); }

// Merges the states `first`, `first + step` and so on, of the `count` that begin at `start`.
void merge_stored(out State state, uint64_t base, int64_t start, int count, int first, int step) {
  state = identity();
  for (; first < count; first += 4 * step) {
    State loaded[4];
    [[unroll]] for (int slot = 0; slot < 4; ++slot) {
      const int which = first + slot * step;
      loaded[slot] = identity();
      if (which < count) load_state(base, start + which, loaded[slot]);
    }
    state = merge(state, merge(merge(loaded[0], loaded[1]), merge(loaded[2], loaded[3])));
  }
}

#define SHUFFLE_FIELD(Type, name) other.name = subgroupShuffleXor(own[column].name, distance);
#define FOLLOW_FIELD(Type, name) own[column].name = subgroupShuffle(own[column].name, leader);
#define PUT_FIELD(Type, name) put_shared(place, state.name);
#define TAKE_FIELD(Type, name) take_shared(place, state.name);
#define SHARED_PLACE(column, thread) ((column) * (STATE_BYTES / 4 * WORKGROUP_SIZE) + (thread))

void merge_within_subgroup(inout State own[COLUMNS]) {
  const uint end = min(TEAM_SPAN, SUBGROUP_SIZE);
  for (uint distance = 1 << TEAM_SHIFT; distance < end; distance *= 2) {
    [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
      State other;
      STATE(SHUFFLE_FIELD)
      own[column] = merge(own[column], other);
    }
  }
}

void share(State state, const int column) {
  int place = SHARED_PLACE(column, thread);
  STATE(PUT_FIELD)
}

void read_shared(out State state, int place) { STATE(TAKE_FIELD) }

// Merges one state from each subgroup that a team reaches into.
void merge_shared(out State state, int column, int which_team) {
  const int first = SHARED_PLACE(column, TEAM_SHIFT == 0 ? which_team << TEAM_BITS : which_team);
  const int step = max(1 << TEAM_SHIFT, SUBGROUP_SIZE);
  read_shared(state, first);
  for (int distance = step; distance < TEAM_SPAN; distance += step) {
    State other;
    read_shared(other, first + distance);
    state = merge(state, other);
  }
}

// The whole workgroup must call it. It leaves the team's states with the first member, or with all.
// Unless it `is_last`, shared memory is then free for the next call.
void merge_team(inout State own[COLUMNS], const bool is_for_all, const bool is_last) {
  merge_within_subgroup(own);
  [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
    if (!IS_TEAM_IN_SUBGROUP) {
      share(own[column], 0);
      barrier();
      if (is_for_all || member == 0) merge_shared(own[column], 0, team);
      if (!is_last) barrier();
    } else if (is_for_all) {
      // Members merge in different orders, which may round differently.
      const uint leader = gl_SubgroupInvocationID - (member << TEAM_SHIFT);
      STATE(FOLLOW_FIELD)
    }
  }
}
