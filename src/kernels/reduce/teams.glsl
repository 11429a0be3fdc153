// The frame of every reduction, of the engine's functions and of generated ones: where a thread
// works. The kernel half of tiling.h.
//
// The 2^TEAM_BITS members of a team lie 2^TEAM_SHIFT threads apart. They take turns along one part
// of COLUMNS slices, RUN elements at a time. A thread's chunk is the runs that it loads together.
// Those numbers may be parameters, but for COLUMNS and RUN. SHARED_BYTES is the most that a thread
// shares at once. state_template.glsl merges what the members have found.

#define TEAMS (WORKGROUP_SIZE >> TEAM_BITS)
#define TEAM_SPAN (1 << TEAM_SHIFT + TEAM_BITS)
#define IS_TEAM_IN_SUBGROUP (TEAM_BITS == 0 || TEAM_SPAN <= SUBGROUP_SIZE)

int thread;
int team;    // Which of the tile's teams this thread is in,
int member;  // and its place there.
Index tile_start;
Index part;
Index part_end;
Index chunk_start;

// A launch that reads its slices again goes backwards: what was read last is still in the cache.
void find_place(const bool has_parts, const bool goes_backwards) {
  thread = int(gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID);
  team = TEAM_SHIFT == 0 ? thread >> TEAM_BITS : thread & TEAMS - 1;
  member = thread >> TEAM_SHIFT & (1 << TEAM_BITS) - 1;
  part = Index(group_index());
  if (goes_backwards) part = parameters.tiles.value * parameters.parts - 1 - part;
  tile_start = (has_parts ? peel(part, parameters.tiles) : part) * TEAMS * COLUMNS;
  if (!has_parts) part = 0;
}

// Sets part_end, and gives the start of the thread's first chunk.
Index enter_part(Index slice_end) {
  const Index part_start = part * parameters.part_length;
  part_end = part_start + min(parameters.part_length, slice_end - part_start);
  return part_start + member * RUN;
}

Index position_of(const int slot) { return chunk_start + (slot * RUN << TEAM_BITS); }

// A row for each word of a state, with a place for each thread.
shared uint team_words[SHARED_BYTES > 0 ? SHARED_BYTES / 4 * WORKGROUP_SIZE : 1];

#define DEFINE_SHARING(T)                                       \
  void put_shared(inout int place, VALUE_TYPE(T) value) {       \
    [[unroll]] for (int word = 0; word < SIZE(T) / 4; ++word) { \
      team_words[place] = PASTE(encode_, T)(value)[word];       \
      place += WORKGROUP_SIZE;                                  \
    }                                                           \
  }                                                             \
  void take_shared(inout int place, out VALUE_TYPE(T) value) {  \
    uvec4 words = uvec4(0);                                     \
    [[unroll]] for (int word = 0; word < SIZE(T) / 4; ++word) { \
      words[word] = team_words[place];                          \
      place += WORKGROUP_SIZE;                                  \
    }                                                           \
    value = COMPONENT(T, words, 0);                             \
  }

DEFINE_SHARING(i32)
DEFINE_SHARING(i64)
DEFINE_SHARING(f32)
DEFINE_SHARING(f64)

#define DECLARE_FIELD(Type, name) Type name;
#define DECLARE_STATE    \
  struct State {         \
    STATE(DECLARE_FIELD) \
  };
