// What a function of the reduce engine can use, and what it must define.
//
// A function is a section of the file FUNCTIONS. It computes in `Value`, the value type of COMMON.
//
//   #define STATE(FIELD) FIELD(Value, total)   what is known of some of a slice's elements
//   DECLARE_STATE                              or DECLARE_SUMS, which also gives the next two
//   State identity()
//   State merge(State first, State second)     in either order
//   State summarise(const int column)          of the chunk that this thread has loaded
//   void finish(State state)                   sets the slice's results
//
// One that rewrites elements returns a `struct Summary` from `finish`, and adds
//
//   Value rewrite(Summary summary, Value items[INPUTS])
//
// With no State, only `finish()` and `rewrite` are needed. Operands are named by their numbers.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

// A fused kernel does the loads and stores (see codegen/engine_hooks.glsl). It is 2 if that stores
// elements.
#ifndef FUSED
#define FUSED 0
#endif
// Whether each thread goes over its chunks again, once the slice is finished.
#define REVISITS (REWRITES != 0 || FUSED == 2)

DECLARE_INDEXER(Kept, KEPT_RANK, OPERANDS)
DECLARE_INDEXER(Reduced, REDUCED_RANK, ELEMENT_OPERANDS)

struct Parameters {
  uint64_t operands[OPERANDS];  // Null for one that is absent.
  uint64_t states_read;
  uint64_t states_written;
#if SCALARS > 0
  uint64_t scalars[SCALARS];
#endif
  Index slices;
  Index slice_length;
  Index part_length;
  Divisor tiles;
  int parts_read;
  int parts;
  int team_shift;
  int team_bits;
  Kept kept;
  Reduced reduced;
};
#include "gpu/compiler/parameters.glsl"

#define Value VALUE_TYPE(COMMON)
#define TYPE(n) PASTE(TYPE_, n)
#define SCALAR(n) FROM_BITS(COMMON, parameters.scalars[n])
#define LENGTH Value(parameters.slice_length)

#define TEAM_BITS parameters.team_bits
#define TEAM_SHIFT parameters.team_shift
#define RUN (VECTOR_WIDTH / COLUMNS)
#define SHARED_BYTES (STATE_BYTES * COLUMNS)
#include "kernels/reduce/teams.glsl"

#define CLEAR_FIELD(Type, name) state.name = Type(0);
#define ADD_FIELD(Type, name) first.name += second.name;
#define DECLARE_SUMS                       \
  DECLARE_STATE                            \
  State identity() {                       \
    State state;                           \
    STATE(CLEAR_FIELD)                     \
    return state;                          \
  }                                        \
  State merge(State first, State second) { \
    STATE(ADD_FIELD)                       \
    return first;                          \
  }

// For `summarise`. A chunk is SLOTS vectors, of which the first is always filled. Each vector has
// RUN consecutive elements of each of COLUMNS slices; one of those two numbers is 1.
uvec4 chunk[SLOTS][INPUTS];

bool is_filled(const int slot) { return slot == 0 || position_of(slot) < part_end; }

#define VECTOR 0
#define BROADCAST 1
#define ABSENT 2
#define KIND(n) PASTE(KIND_, n)
#define HAS_INPUT(n) (KIND(n) != ABSENT)

#define RAW_ITEM(n, slot, component) \
  COMPONENT(TYPE(n), chunk[slot][n], KIND(n) == VECTOR ? (component) : 0)
#define ITEM_AT(n, slot, component)                               \
  (IS_SAME(TYPE(n), COMMON) ? Value(RAW_ITEM(n, slot, component)) \
                            : CONVERT(COMMON, RAW_ITEM(n, slot, component)))
#define FOR_EACH_ITEM                                 \
  [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) \
    if (is_filled(slot)) [[unroll]]                   \
      for (int component = 0; component < RUN; ++component)
#define ITEM(n) ITEM_AT(n, slot, column + component)
#define FIRST_ITEM(n) ITEM_AT(n, 0, column)
#define POSITION (position_of(slot) + component)

// A function that defines CENTRE as a given operand's number finds its value here, or zero.
Value centres[COLUMNS];

// For `finish`, which several threads may run for one slice. Only their leader stores.
Index slice_offsets[OPERANDS];
bool is_leader;

#define IS_GIVEN(n) (parameters.operands[n] != 0)
#define GIVEN(n) Value(LOAD(TYPE(n), parameters.operands[n], slice_offsets[n]))
#define GIVEN_OR(n, otherwise) (IS_GIVEN(n) ? GIVEN(n) : Value(otherwise))
#if FUSED
uvec2 slice_results[OPERANDS];
#define SET_RESULT(n, value) slice_results[n] = PASTE(encode_, TYPE(n))(value)
#else
#define SET_RESULT(n, value) \
  if (is_leader && IS_GIVEN(n)) STORE(TYPE(n), parameters.operands[n], slice_offsets[n], value)
#endif
