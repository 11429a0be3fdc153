// The frame of a generated kernel with reductions. The generated text defines WORDS, ACROSS and
// STATE_WORDS, the size of its largest state. It includes this and its reducers, and then defines
// compute().
//
// As in the reduce engine, a team of threads takes turns along one part of COLUMNS slices, a chunk
// of RUN_SLOTS runs at a time. With ACROSS, a run crosses slices. The kernel makes one pass over
// its slices for each round of reductions. With IS_RESIDENT a part is one chunk, so later passes
// find their loads in registers.
//
// Slices that are split into parts take two launches for each pass: STAGE 2 × pass stores the
// parts' states, and the next one merges them. STAGE is -1 where one launch does everything.

#include "kernels/codegen/runs.glsl"

struct Parameters {
  uint64_t words[WORDS];
  uint64_t states;
  Index slices;
  Index slice_length;
  Index part_length;
  Index parts;
  Divisor tiles;
};
#include "gpu/compiler/parameters.glsl"

#define WORD(word) parameters.words[word]

#define TEAM (1 << TEAM_BITS)
#define TEAMS (WORKGROUP_SIZE >> TEAM_BITS)
#define COLUMNS (ACROSS != 0 ? RUN_WIDTH : 1)
#define RUN_LENGTH (ACROSS != 0 ? 1 : RUN_WIDTH)
#define COLUMN (ACROSS != 0 ? component : 0)

#define SWEEPS(pass) (STAGE < 0 || STAGE == 2 * (pass))
#define CONCLUDES(pass) (STAGE < 0 || STAGE == 2 * (pass) + 1)
#define ENDS_WITH(pass) (STAGE >= 0 && STAGE <= 2 * (pass) + 1)

int thread;
int member;
Index part;
Index part_start;
Index part_end;
// A team past the last slice repeats that slice, so that no load needs a branch.
Index slice;
bool is_active;

// Drivers may start a loop's loads before they test its condition, and an empty slice has no
// element that is safe to load.
#if IS_EMPTY
#define FOR_EACH_CHUNK for (Index chunk = 0; false;)
#elif IS_RESIDENT
#define FOR_EACH_CHUNK \
  [[unroll]] for (Index chunk = member * RUN_LENGTH, once = 0; once < 1; ++once)
#else
#define FOR_EACH_CHUNK                                                   \
  for (Index chunk = part_start + member * RUN_LENGTH; chunk < part_end; \
       chunk += RUN_SLOTS * TEAM * RUN_LENGTH)
#endif
#define SLOT_START (chunk + slot * TEAM * RUN_LENGTH)
#define SLOT_POSITION min(SLOT_START, part_end - RUN_LENGTH)
#define IS_SLOT_FILLED (is_active && SLOT_START < part_end)
#define IS_LEADER (is_active && member == 0)
#define IS_FIRST_OF_CHUNK (slot == 0 && (ACROSS != 0 || component == 0))

// The fields of the state `part` of a slice. The merged state comes after those of the parts.
uint64_t state_address(const int field, Index part, Index slice) {
  const int64_t row = int64_t(field) * (parameters.parts + 1) + part;
  return parameters.states + uint64_t(row * parameters.slices + slice) * 8;
}

void compute();

void main() {
  thread = int(gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID);
  const int team = TEAM_SHIFT == 0 ? thread >> TEAM_BITS : thread & TEAMS - 1;
  member = thread >> TEAM_SHIFT & TEAM - 1;

  part = Index(group_index());
  // What the last pass read last is still in the cache.
  if (STAGE % 4 == 2 && STAGE > 0) part = parameters.tiles.value * parameters.parts - 1 - part;
  const Index tile = STAGE < 0 ? part : peel(part, parameters.tiles);
  if (STAGE < 0) part = 0;
  const Index first = (tile * TEAMS + team) * COLUMNS;
  is_active = first < parameters.slices;
  slice = min(first, parameters.slices - COLUMNS);
  part_start = part * parameters.part_length;
  part_end = part_start + min(parameters.part_length, parameters.slice_length - part_start);
  compute();
}

// Threads this far apart are in one team and in different subgroups.
#define FIRST_FAR_DISTANCE ((1 << TEAM_SHIFT) > SUBGROUP_SIZE ? 1 << TEAM_SHIFT : SUBGROUP_SIZE)
#define TEAM_SPAN (TEAM << TEAM_SHIFT)
shared uint team_words[TEAM_SPAN > FIRST_FAR_DISTANCE ? STATE_WORDS * WORKGROUP_SIZE : 1];

// The KIND of a reducer.
#define SUM 0
#define PRODUCT 1
#define MINIMUM 2
#define MAXIMUM 3
#define EXCLUSIVE_OR 4
#define MOMENTS 5
#define BEST 6

// Keys that sort as the values do, with NaN highest or lowest, and both zeros equal.
int64_t key_of(int value, const bool is_highest) { return is_highest ? value : ~value; }
int64_t key_of(int64_t value, const bool is_highest) { return is_highest ? value : ~value; }
int64_t key_of(float value, const bool is_highest) {
  const int magnitude = floatBitsToInt(value) & 0x7fffffff;
  const bool is_raised = floatBitsToInt(value) >= 0 == is_highest;
  return is_nan(value) ? 0x7fffffff : (is_raised ? magnitude : -magnitude);
}
float float_of_key(int64_t key, const bool is_highest) {
  const bool is_negative = key != 0 && key > 0 != is_highest;
  return intBitsToFloat(abs(int(key)) | int(is_negative) << 31);
}

int64_t key_of(double value, const bool is_highest) {
  const int64_t magnitude = doubleBitsToInt64(value) & 0x7fffffffffffffffl;
  const bool is_raised = doubleBitsToInt64(value) >= 0 == is_highest;
  return is_nan(value) ? 0x7fffffffffffffffl : (is_raised ? magnitude : -magnitude);
}
double double_of_key(int64_t key, const bool is_highest) {
  const bool is_negative = key != 0 && key > 0 != is_highest;
  return int64BitsToDouble(abs(key) | int64_t(int(is_negative)) << 63);
}
