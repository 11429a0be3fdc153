// Opens a generated kernel that has reducers of its own. The generated text defines WORDS, ACROSS
// and MOST_STATE_BYTES. It includes this and its reducers, and then defines compute().
//
// Threads work in the teams of reduce/teams.glsl. With ACROSS, a run crosses slices. The kernel
// makes one pass over its slices for each round of reductions. With IS_RESIDENT a part is one
// chunk, so later passes find their loads in registers.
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

#define COLUMNS (ACROSS != 0 ? RUN_WIDTH : 1)
#define RUN (ACROSS != 0 ? 1 : RUN_WIDTH)
#define COLUMN (ACROSS != 0 ? component : 0)
#define SHARED_BYTES (IS_TEAM_IN_SUBGROUP ? 0 : MOST_STATE_BYTES)
#include "kernels/reduce/teams.glsl"

#define SWEEPS(pass) (STAGE < 0 || STAGE == 2 * (pass))
#define CONCLUDES(pass) (STAGE < 0 || STAGE == 2 * (pass) + 1)
#define ENDS_WITH(pass) (STAGE >= 0 && STAGE <= 2 * (pass) + 1)

// A team past the last slice repeats that slice, so that no load needs a branch.
#define SLICE min(tile_start + team * COLUMNS, parameters.slices - COLUMNS)
#define IS_ACTIVE (tile_start + team * COLUMNS < parameters.slices)
#define IS_LEADER (IS_ACTIVE && member == 0)

// Drivers may start a loop's loads before they test its condition, and an empty slice has no
// element that is safe to load.
#if IS_EMPTY
#define FOR_EACH_CHUNK if (false)
#elif IS_RESIDENT
#define FOR_EACH_CHUNK
#else
#define FOR_EACH_CHUNK                                                            \
  for (chunk_start = enter_part(parameters.slice_length); chunk_start < part_end; \
       chunk_start += RUN_SLOTS * RUN << TEAM_BITS)
#endif
#define FOR_EACH_FETCH FOR_EACH_SLOT
#define SLOT_POSITION min(position_of(slot), part_end - RUN)
#define IS_SLOT_FILLED (IS_ACTIVE && position_of(slot) < part_end)
#define IS_FIRST_OF_CHUNK (slot == 0 && (ACROSS != 0 || component == 0))

void compute();

void main() {
  find_place(STAGE >= 0, STAGE > 0 && STAGE % 4 == 2);
  chunk_start = enter_part(parameters.slice_length);
  compute();
}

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
