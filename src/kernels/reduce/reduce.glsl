// Runs one function (see slices.glsl) over slices, or over parts of them.
//
// Each thread of a team (see teams.glsl) loads a chunk at a time, summarises it and merges that
// into its state; then the team merges its states. That order is fixed, so results repeat, and no
// chain of additions is long.
//
// SOURCE says whether states come from the elements, from an earlier launch or from nowhere. They
// are then stored (STORES_STATES), or finished. With REWRITES, each thread goes back over its
// chunks, last first: that one is still in its registers, and the next ones are in the cache.
//
// A RAGGED slice starts within a vector, and positions count from that vector's start. Components
// outside the slice are read as the function's NEUTRAL. The two end vectors are rewritten element
// by element.

#include "kernels/fusion/epilogue_hook.glsl"
#include "kernels/reduce/slices.glsl"
// Functions come after what they use.
#include FUNCTIONS

#define ELEMENTS 0
#define STATES 1
#define NOTHING 2

#if INPUTS == 1
#define FOR_EACH_INPUT(DO) DO(0)
#elif INPUTS == 2
#define FOR_EACH_INPUT(DO) DO(0) DO(1)
#elif INPUTS == 3
#define FOR_EACH_INPUT(DO) DO(0) DO(1) DO(2)
#elif INPUTS == 4
#define FOR_EACH_INPUT(DO) DO(0) DO(1) DO(2) DO(3)
#elif INPUTS == 5
#define FOR_EACH_INPUT(DO) DO(0) DO(1) DO(2) DO(3) DO(4)
#else
#error A reduction takes at most five inputs.
#endif

Index origins[OPERANDS];

#define FETCH(n)                                                                   \
  if (HAS_INPUT(n) && (n < EARLY_INPUTS) == is_early) {                            \
    chunk[slot][n] = LOAD_VECTOR(TYPE(n), KIND(n) == VECTOR ? VECTOR_WIDTH : 1,    \
                                 parameters.operands[n], origins[n] + offsets[n]); \
  }

#if FUSED
void fetch(const bool is_early);
void store_slice();
void rewrite_chunk();
#else
void fetch(const bool is_early) {
  [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
    if (is_filled(slot)) {
      Index offsets[ELEMENT_OPERANDS];
      locate(parameters.reduced, position_of(slot), offsets);
      FOR_EACH_INPUT(FETCH)
    }
  }
}
#endif

#if RAGGED
Index slice_start;
#define SLICE_END (slice_start + parameters.slice_length)

bool is_whole(Index position) {
  return position >= slice_start && position + VECTOR_WIDTH <= SLICE_END;
}

#define NEUTRALISE(n)                                                                          \
  if (n < EARLY_INPUTS) {                                                                      \
    uvec4 words = uvec4(0);                                                                    \
    [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component)                  \
      SET_COMPONENT(TYPE(n), words, component, NEUTRAL);                                       \
    const uvec4 kept = bytes_below(end * SIZE(TYPE(n))) & ~bytes_below(start * SIZE(TYPE(n))); \
    chunk[slot][n] = chunk[slot][n] & kept | words & ~kept;                                    \
  }

uvec4 bytes_below(int count) {
  const uvec4 halves = uvec4(clamp(count - ivec4(0, 4, 8, 12), 0, 4) * 4);
  return ~(uvec4(~0u) << halves << halves);
}

void neutralise_ends() {
  [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
    if (is_filled(slot) && !is_whole(position_of(slot))) {
      const int start = int(max(slice_start - position_of(slot), 0));
      const int end = int(min(SLICE_END - position_of(slot), VECTOR_WIDTH));
      FOR_EACH_INPUT(NEUTRALISE)
    }
  }
}
#else
#define SLICE_END parameters.slice_length
#define is_whole(position) true
#define neutralise_ends()
#endif

#if SOURCE != NOTHING
#define STATE_ALIGNMENT (SIZE(COMMON) == 8 || INDEX_BITS == 64 ? 8 : 4)
#include "kernels/reduce/state_template.glsl"

#define STORE_PART(slice, state) \
  store_state(parameters.states_written, int64_t(slice) * parameters.parts + part, state)
#define MERGE_PARTS(state, slice, first, step)                                        \
  merge_stored(state, parameters.states_read, int64_t(slice) * parameters.parts_read, \
               parameters.parts_read, first, step)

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
#endif

#if REWRITES
#define OUTPUT TYPE(INPUTS)
#define READ(n) items[n] = HAS_INPUT(n) ? ITEM_AT(n, slot, component) : Value(0);

Summary summaries[COLUMNS];

#if !FUSED
void rewrite_chunk() {
  if (INPUTS > EARLY_INPUTS) fetch(false);
  [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
    if (is_filled(slot) && is_whole(position_of(slot))) {
      uvec4 words = uvec4(0);
      [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
        Value items[INPUTS];
        FOR_EACH_INPUT(READ)
        SET_COMPONENT(OUTPUT, words, component, rewrite(summaries[component / RUN], items));
      }
      Index offsets[ELEMENT_OPERANDS];
      locate(parameters.reduced, position_of(slot), offsets);
      const Index offset = origins[INPUTS] + offsets[INPUTS];
      STORE_VECTOR(OUTPUT, VECTOR_WIDTH, parameters.operands[INPUTS], offset,
                   apply_epilogue(words, offset));
    }
  }
}
#endif

#if RAGGED
#define READ_ALONE(n) \
  items[n] = CONVERT(COMMON, LOAD(TYPE(n), parameters.operands[n], origins[n] + place));

void rewrite_ends() {
  for (int turn = member; turn < 2 * VECTOR_WIDTH; turn += 1 << TEAM_BITS) {
    const Index vector = turn < VECTOR_WIDTH ? 0 : SLICE_END & -VECTOR_WIDTH;
    const Index place = vector + turn % VECTOR_WIDTH;
    if (is_whole(vector) || place < slice_start || place >= SLICE_END) continue;
    Value items[INPUTS];
    FOR_EACH_INPUT(READ_ALONE)
    STORE(OUTPUT, parameters.operands[INPUTS], origins[INPUTS] + place,
          rewrite(summaries[0], items));
  }
}
#endif

#define KEEP_SUMMARY(place) place =
#else
#define KEEP_SUMMARY(place)
#endif

#if COLUMNS == 1
// Every member that rewrites ends with the team's state, and finishes it for itself.
void conclude() {
  const Index slice = tile_start + team;
#if SOURCE == STATES
  states[0] = identity();
  if (slice < parameters.slices) MERGE_PARTS(states[0], slice, member, 1 << TEAM_BITS);
#endif
#if SOURCE != NOTHING
  merge_team(states, REVISITS, true);
  const State state = states[0];
#endif
  if (slice >= parameters.slices) return;
  slice_offsets = origins;
  is_leader = member == 0 && part == 0;
#if STORES_STATES
  if (member == 0) STORE_PART(slice, state);
#elif SOURCE == NOTHING
  KEEP_SUMMARY(summaries[0]) finish();
#else
  KEEP_SUMMARY(summaries[0]) finish(state);
#endif
#if FUSED
  if (is_leader) store_slice();
#endif
}
#else
#if REWRITES
shared Summary tile_summaries[WORKGROUP_SIZE * COLUMNS];
#endif

// The tile's slices are dealt out afresh, so that each is finished once and stores coalesce.
void conclude() {
#if SOURCE == ELEMENTS
  merge_within_subgroup(states);
  [[unroll]] for (int column = 0; column < COLUMNS; ++column)
    share(states[column], column);
  barrier();
#endif
  for (int place = thread; place < TEAMS * COLUMNS; place += WORKGROUP_SIZE) {
    const Index slice = tile_start + place;
    if (slice >= parameters.slices) break;
#if SOURCE == ELEMENTS
    State state;
    merge_shared(state, place % COLUMNS, place / COLUMNS);
#elif SOURCE == STATES
    State state;
    MERGE_PARTS(state, slice, 0, 1);
#endif
    locate(parameters.kept, slice, slice_offsets);
    is_leader = part == 0;
#if STORES_STATES
    STORE_PART(slice, state);
#elif SOURCE == NOTHING
    KEEP_SUMMARY(tile_summaries[place]) finish();
#else
    KEEP_SUMMARY(tile_summaries[place]) finish(state);
#endif
  }
#if REWRITES
  barrier();
  [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
    summaries[column] = tile_summaries[team * COLUMNS + column];
  }
#endif
}
#endif

void main() {
  find_place(true, SOURCE == STATES);
  const Index slice = tile_start + team * COLUMNS;
  locate(parameters.kept, slice, origins);
#if RAGGED
  slice_start = origins[0] & VECTOR_WIDTH - 1;
  [[unroll]] for (int n = 0; n < ELEMENT_OPERANDS; ++n)
    origins[n] -= slice_start;
#endif

  const Index first = enter_part(SLICE_END);
  const Index trip = Index(SLOTS * RUN) << TEAM_BITS;
  const bool has_elements = slice < parameters.slices && first < part_end;

#if SOURCE == ELEMENTS
  [[unroll]] for (int column = 0; column < COLUMNS; ++column)
    states[column] = identity();
  if (has_elements) gather(first, trip);
#elif REWRITES
  // These loads are in flight while the slice is finished.
  if (has_elements) {
    chunk_start = first + (part_end - 1 - first & -trip);
    fetch(true);
  }
#endif

  conclude();

#if REVISITS
#if RAGGED
  if (part == 0 && slice < parameters.slices) rewrite_ends();
#endif
  if (!has_elements) return;
  while (true) {
    rewrite_chunk();
    if (chunk_start == first) break;
    chunk_start -= trip;
    fetch(true);
  }
#endif
}

#define EPILOGUE_WIDTH VECTOR_WIDTH
#include "kernels/fusion/epilogue.glsl"
#include FUSED_TEXT
