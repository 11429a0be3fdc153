// One reduction of a generated kernel, of the KIND that reduction.glsl lists.
//
// It is called REDUCER, runs in the pass PASS, and computes in the dtype TOTAL. Its state has one
// field, or for MOMENTS a mean, a sum of squared deviations, a count and what rounding took from
// the mean, or for BEST a key and the first position that has it. Stored states begin at the field
// FIRST_FIELD.

#define FIELDS (KIND == MOMENTS ? 4 : (KIND == BEST ? 2 : 1))
#define Total VALUE_TYPE(TOTAL)
#define OWN(name) PASTE(name, REDUCER)

Total REDUCER[COLUMNS][FIELDS];

void OWN(clear_)(out Total state[FIELDS]) {
  [[unroll]] for (int field = 0; field < FIELDS; ++field)
    state[field] = Total(KIND == PRODUCT);
  if (KIND == MINIMUM) state[0] = HIGHEST(TOTAL);
  if (KIND == MAXIMUM || KIND == BEST) state[0] = LOWEST(TOTAL);
  if (KIND == BEST) state[FIELDS - 1] = HIGHEST(TOTAL);
}

#if KIND == MOMENTS
void OWN(move_mean_)(inout Total state[FIELDS], Total step) {
  const Total before = state[0];
  state[3] += step;
  state[0] += state[3];
  state[3] -= state[0] - before;
}
#endif

void OWN(merge_)(inout Total state[FIELDS], Total other[FIELDS]) {
#if KIND == SUM
  state[0] += other[0];
#elif KIND == PRODUCT
  state[0] *= other[0];
#elif KIND == MINIMUM
  state[0] = smaller(state[0], other[0]);
#elif KIND == MAXIMUM
  state[0] = larger(state[0], other[0]);
#elif KIND == EXCLUSIVE_OR
  state[0] ^= other[0];
#elif KIND == BEST
  if (other[0] > state[0] || other[0] == state[0] && other[1] < state[1]) state = other;
#else
  const Total count = state[2] + other[2];
  if (state[2] == 0) {
    state[0] = other[0];
    state[3] = other[3];
  }
  const Total gap = other[0] - state[0] + (other[3] - state[3]);
  const Total step = gap * (other[2] * quick_reciprocal(max(count, 1)));
  state[1] += fma(step, gap * state[2], other[1]);
  OWN(move_mean_)(state, step);
  state[2] = count;
#endif
}

#if KIND == MOMENTS
// A chunk's deviations from the mean so far: their sum, the sum of their squares, and their count.
Total OWN(chunk_of_)[COLUMNS][3];

void OWN(add_to_)(const int column, Total value, const bool is_first) {
  if (is_first && REDUCER[column][2] == 0) REDUCER[column][0] = value;
  const Total deviation = value - REDUCER[column][0] - REDUCER[column][3];
  OWN(chunk_of_)[column][0] += deviation;
  OWN(chunk_of_)[column][1] = fma(deviation, deviation, OWN(chunk_of_)[column][1]);
  OWN(chunk_of_)[column][2] += 1;
}

void OWN(end_chunk_of_)() {
  const Total count = REDUCER[0][2] + OWN(chunk_of_)[0][2];
  const Total inverse = quick_reciprocal(max(count, 1));
  [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
    const Total step = OWN(chunk_of_)[column][0] * inverse;
    const Total squares = fma(-step, OWN(chunk_of_)[column][0], OWN(chunk_of_)[column][1]);
    OWN(move_mean_)(REDUCER[column], step);
    REDUCER[column][1] += larger(squares, Total(0));
    REDUCER[column][2] = count;
    OWN(chunk_of_)[column] = Total[3](0, 0, 0);
  }
}
#elif KIND == BEST
void OWN(add_to_)(const int column, Total key, Total position) {
  OWN(merge_)(REDUCER[column], Total[2](key, position));
}
#else
void OWN(add_to_)(const int column, Total value) { OWN(merge_)(REDUCER[column], Total[1](value)); }
#endif

void OWN(start_)() {
  [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
    OWN(clear_)(REDUCER[column]);
#if KIND == MOMENTS
    OWN(chunk_of_)[column] = Total[3](0, 0, 0);
#endif
  }
}

void OWN(load_)(out Total state[FIELDS], Index part, Index slice) {
  [[unroll]] for (int field = 0; field < FIELDS; ++field) {
    state[field] = LOAD(TOTAL, state_address(FIRST_FIELD + field, part, slice), 0);
  }
}

// Every member ends with the team's state, unless only the leader needs it.
void OWN(merge_team_)(inout Total state[FIELDS]) {
  const int kWords = SIZE(TOTAL) / 4;
  Total other[FIELDS];
  [[unroll]] for (int distance = 1 << TEAM_SHIFT; distance < min(TEAM_SPAN, SUBGROUP_SIZE);
                  distance *= 2) {
    [[unroll]] for (int field = 0; field < FIELDS; ++field) {
      uvec4 words = uvec4(PASTE(encode_, TOTAL)(state[field]), 0, 0);
      [[unroll]] for (int word = 0; word < kWords; ++word) {
        words[word] = subgroupShuffleXor(words[word], distance);
      }
      other[field] = COMPONENT(TOTAL, words, 0);
    }
    OWN(merge_)(state, other);
  }
  if (TEAM_SPAN <= FIRST_FAR_DISTANCE) return;

  [[unroll]] for (int word = 0; word < FIELDS * kWords; ++word) {
    team_words[word * WORKGROUP_SIZE + thread] =
        PASTE(encode_, TOTAL)(state[word / kWords])[word % kWords];
  }
  barrier();
  if (STAGE < 0 || member == 0) {
    const int first = thread & ~(TEAM_SPAN - 1) | thread & (1 << TEAM_SHIFT) - 1;
    OWN(clear_)(state);
    for (int distance = 0; distance < TEAM_SPAN; distance += FIRST_FAR_DISTANCE) {
      [[unroll]] for (int field = 0; field < FIELDS; ++field) {
        uvec4 words = uvec4(0);
        [[unroll]] for (int word = 0; word < kWords; ++word) {
          words[word] = team_words[(field * kWords + word) * WORKGROUP_SIZE + first + distance];
        }
        other[field] = COMPONENT(TOTAL, words, 0);
      }
      OWN(merge_)(state, other);
    }
  }
  barrier();
}

void OWN(merge_parts_)() {
  const int kTogether = 4;
  for (Index first = member; first < parameters.parts; first += kTogether * TEAM) {
    Total others[kTogether][FIELDS];
    [[unroll]] for (int slot = 0; slot < kTogether; ++slot) {
      OWN(load_)(others[slot], min(first + slot * TEAM, parameters.parts - 1), slice);
    }
    [[unroll]] for (int slot = 0; slot < kTogether; ++slot) {
      if (first + slot * TEAM < parameters.parts) OWN(merge_)(REDUCER[0], others[slot]);
    }
  }
}

// After the pass: leaves whole slices' states in REDUCER, if this stage has them.
void OWN(settle_)() {
  if (STAGE == 2 * PASS + 1) OWN(merge_parts_)();
  [[unroll]] for (int column = 0; column < COLUMNS; ++column) {
    if (STAGE > 2 * PASS + 1) {
      OWN(load_)(REDUCER[column], parameters.parts, slice + column);
      continue;
    }
    OWN(merge_team_)(REDUCER[column]);
    if (STAGE < 0 || !IS_LEADER) continue;
    const Index place = STAGE == 2 * PASS ? part : parameters.parts;
    [[unroll]] for (int field = 0; field < FIELDS; ++field) {
      STORE(TOTAL, state_address(FIRST_FIELD + field, place, slice + column), 0,
            REDUCER[column][field]);
    }
  }
}

#undef FIELDS
#undef Total
#undef OWN
#undef REDUCER
#undef KIND
#undef TOTAL
#undef PASS
#undef FIRST_FIELD
