// One reduction of a generated kernel, of the KIND that passes.glsl lists.
//
// It is called REDUCER, runs in the pass PASS, and computes in the dtype TOTAL. Its state has one
// field, or for MOMENTS a mean, a sum of squared deviations, a count and what rounding took from
// the mean, or for BEST a key and the first position that has it. The reducers before it have
// FIRST_FIELD fields in all, for each of which the stored states have 8 bytes.

#define Total VALUE_TYPE(TOTAL)
#define OWN(name) PASTE(name, REDUCER)
#define State OWN(State_)
#define identity OWN(identity_)

#if KIND == MOMENTS
#define STATE(FIELD) \
  FIELD(Total, field0) FIELD(Total, field1) FIELD(Total, field2) FIELD(Total, field3)
#elif KIND == BEST
#define STATE(FIELD) FIELD(Total, field0) FIELD(Total, field1)
#else
#define STATE(FIELD) FIELD(Total, field0)
#endif
DECLARE_STATE

State REDUCER[COLUMNS];

State identity() {
#if KIND == MOMENTS
  return State(Total(0), Total(0), Total(0), Total(0));
#elif KIND == BEST
  return State(LOWEST(TOTAL), HIGHEST(TOTAL));
#elif KIND == MINIMUM || KIND == MAXIMUM
  return State(KIND == MINIMUM ? HIGHEST(TOTAL) : LOWEST(TOTAL));
#else
  return State(Total(KIND == PRODUCT));
#endif
}

#if KIND == MOMENTS
void move_mean(inout State state, Total step) {
  const Total before = state.field0;
  state.field3 += step;
  state.field0 += state.field3;
  state.field3 -= state.field0 - before;
}
#endif

State merge(State state, State other) {
#if KIND == SUM
  state.field0 += other.field0;
#elif KIND == PRODUCT
  state.field0 *= other.field0;
#elif KIND == MINIMUM
  state.field0 = smaller(state.field0, other.field0);
#elif KIND == MAXIMUM
  state.field0 = larger(state.field0, other.field0);
#elif KIND == EXCLUSIVE_OR
  state.field0 ^= other.field0;
#elif KIND == BEST
  if (other.field0 > state.field0 || other.field0 == state.field0 && other.field1 < state.field1) {
    state = other;
  }
#else
  const Total count = state.field2 + other.field2;
  if (state.field2 == 0) {
    state.field0 = other.field0;
    state.field3 = other.field3;
  }
  const Total gap = other.field0 - state.field0 + (other.field3 - state.field3);
  const Total step = gap * (other.field2 * quick_reciprocal(max(count, 1)));
  state.field1 += fma(step, gap * state.field2, other.field1);
  move_mean(state, step);
  state.field2 = count;
#endif
  return state;
}

#define STATE_BYTES ((KIND == MOMENTS ? 4 : (KIND == BEST ? 2 : 1)) * SIZE(TOTAL))
#define STATE_ALIGNMENT SIZE(TOTAL)
#include "kernels/reduce/state_template.glsl"

#if KIND == MOMENTS
// A chunk's deviations from the mean so far: their sum, the sum of their squares, and their count.
Total OWN(chunk_of_)[COLUMNS][3];

void OWN(add_to_)(const int column, Total value, const bool is_first) {
  if (is_first && REDUCER[column].field2 == 0) REDUCER[column].field0 = value;
  const Total deviation = value - REDUCER[column].field0 - REDUCER[column].field3;
  OWN(chunk_of_)[column][0] += deviation;
  OWN(chunk_of_)[column][1] = fma(deviation, deviation, OWN(chunk_of_)[column][1]);
  OWN(chunk_of_)[column][2] += 1;
}

void OWN(end_chunk_of_)() {
  const Total count = REDUCER[0].field2 + OWN(chunk_of_)[0][2];
  const Total inverse = quick_reciprocal(max(count, 1));
  [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
    const Total step = OWN(chunk_of_)[column][0] * inverse;
    const Total squares = fma(-step, OWN(chunk_of_)[column][0], OWN(chunk_of_)[column][1]);
    move_mean(REDUCER[column], step);
    REDUCER[column].field1 += larger(squares, Total(0));
    REDUCER[column].field2 = count;
    OWN(chunk_of_)[column] = Total[3](0, 0, 0);
  }
}
#elif KIND == BEST
void OWN(add_to_)(const int column, Total key, Total position) {
  REDUCER[column] = merge(REDUCER[column], State(key, position));
}
#else
void OWN(add_to_)(const int column, Total value) {
  REDUCER[column] = merge(REDUCER[column], State(value));
}
#endif

void OWN(start_)() {
  [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
    REDUCER[column] = identity();
#if KIND == MOMENTS
    OWN(chunk_of_)[column] = Total[3](0, 0, 0);
#endif
  }
}

// After the pass: leaves whole slices' states in REDUCER, if this stage has them. A slice has a
// stored state for each part, and then the merged one.
void OWN(settle_)() {
  const int64_t row = parameters.parts + 1;
  const uint64_t base = parameters.states + uint64_t(FIRST_FIELD * 8 * row * parameters.slices);
  if (STAGE == 2 * PASS + 1) {
    merge_stored(REDUCER[0], base, SLICE * row, int(parameters.parts), member, 1 << TEAM_BITS);
  }
  if (STAGE <= 2 * PASS + 1) merge_team(REDUCER, STAGE < 0, false);
  [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
    const int64_t index = (SLICE + column) * row + (STAGE == 2 * PASS ? part : parameters.parts);
    if (STAGE > 2 * PASS + 1) {
      load_state(base, index, REDUCER[column]);
    } else if (STAGE >= 0 && IS_LEADER) {
      store_state(base, index, REDUCER[column]);
    }
  }
}

#undef Total
#undef OWN
#undef State
#undef identity
#undef STATE
#undef STATE_BYTES
#undef STATE_ALIGNMENT
#undef REDUCER
#undef KIND
#undef TOTAL
#undef PASS
#undef FIRST_FIELD
