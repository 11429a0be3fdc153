// Runs one function (see slices.glsl) over slices, or over parts of them.
//
// The threads of a team take turns along one part of COLUMNS slices. Each loads a chunk at a time,
// summarises it and merges that into its state; then the team merges its states. That order is
// fixed, so results repeat, and no chain of additions is long.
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

int thread;
int team;    // Which of the tile's teams this thread is in,
int member;  // and its place there.
Index tile_start;
Index part;
Index origins[OPERANDS];

#define FETCH(n)                                                                   \
  if (HAS_INPUT(n) && (n < EARLY_INPUTS) == is_early) {                            \
    chunk[slot][n] = LOAD_VECTOR(TYPE(n), KIND(n) == VECTOR ? VECTOR_WIDTH : 1,    \
                                 parameters.operands[n], origins[n] + offsets[n]); \
  }

#if FUSED
void fetch_early(const int slot, Index x, Index r);
void fetch_late(const int slot, Index x, Index r);
void make_items(const int slot, Index x, Index r);
void store_elements(const int slot, Index x, Index r);
void store_slice(const int slot, Index x, Index r);

#define IN_EACH_SLOT(function)                        \
  [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) \
    if (is_filled(slot)) function(slot, tile_start + team, position_of(slot))

void fetch(const bool is_early) {
  IN_EACH_SLOT(fetch_early);
  IN_EACH_SLOT(make_items);
}

void rewrite_chunk() {
  IN_EACH_SLOT(fetch_late);
  IN_EACH_SLOT(store_elements);
}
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
#include "kernels/reduce/states.glsl"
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
  for (int turn = member; turn < 2 * VECTOR_WIDTH; turn += 1 << parameters.team_bits) {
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
#if SOURCE != NOTHING
  const State state = team_state(slice);
#endif
  if (slice >= parameters.slices) return;
  slice_offsets = origins;
  is_leader = member == 0 && part == 0;
#if STORES_STATES
  if (member == 0) store_state(slice, state);
#elif SOURCE == NOTHING
  KEEP_SUMMARY(summaries[0]) finish();
#else
  KEEP_SUMMARY(summaries[0]) finish(state);
#endif
#if FUSED
  if (is_leader) store_slice(0, slice, 0);
#endif
}
#else
#if REWRITES
shared Summary tile_summaries[WORKGROUP_SIZE * COLUMNS];
#endif

// The tile's slices are dealt out afresh, so that each is finished once and stores coalesce.
void conclude() {
#if SOURCE == ELEMENTS
  share_states();
#endif
  const int count = (WORKGROUP_SIZE >> parameters.team_bits) * COLUMNS;
  for (int place = thread; place < count; place += WORKGROUP_SIZE) {
    const Index slice = tile_start + place;
    if (slice >= parameters.slices) break;
#if SOURCE == ELEMENTS
    const State state = merge_shared(place % COLUMNS, place / COLUMNS);
#elif SOURCE == STATES
    const State state = merge_stored(slice, 0, 1);
#endif
    locate(parameters.kept, slice, slice_offsets);
    is_leader = part == 0;
#if STORES_STATES
    store_state(slice, state);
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
  thread = int(gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID);
  const int teams = WORKGROUP_SIZE >> parameters.team_bits;
  team = parameters.team_shift == 0 ? thread >> parameters.team_bits : thread & teams - 1;
  member = thread >> parameters.team_shift & (1 << parameters.team_bits) - 1;

  part = Index(group_index());
  // What the first launch read last is still in the cache.
  if (SOURCE == STATES) part = parameters.tiles.value * parameters.parts - 1 - part;
  tile_start = peel(part, parameters.tiles) * teams * COLUMNS;
  const Index slice = tile_start + team * COLUMNS;
  locate(parameters.kept, slice, origins);
#if RAGGED
  slice_start = origins[0] & VECTOR_WIDTH - 1;
  [[unroll]] for (int n = 0; n < ELEMENT_OPERANDS; ++n)
    origins[n] -= slice_start;
#endif

  const Index part_start = part * parameters.part_length;
  const Index first = part_start + member * RUN;
  const Index trip = Index(SLOTS * RUN) << parameters.team_bits;
  part_end = part_start + min(parameters.part_length, SLICE_END - part_start);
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
