// Reductions to the least or the greatest element. NaN beats every number, and the first of equals
// gives the position.

#include "kernels/glsl/limits.glsl"

Value lesser(Value first, Value second) { return is_nan(first) || first < second ? first : second; }
Value greater(Value first, Value second) {
  return is_nan(first) || first > second ? first : second;
}

#if defined(MINIMUM) || defined(LEAST_MAGNITUDE) || defined(ARG_MINIMUM)
#define WORST HIGHEST(COMMON)
#define better lesser
#define BEYOND <
#else
#define WORST LOWEST(COMMON)
#define better greater
#define BEYOND >
#endif

#if defined(ARG_MINIMUM) || defined(ARG_MAXIMUM)
#define STATE(FIELD) FIELD(Value, best) FIELD(Index, position)
DECLARE_STATE

bool beats(Value challenger, Value holder) {
  return !is_nan(holder) && (is_nan(challenger) || challenger BEYOND holder);
}

State identity() { return State(WORST, parameters.slice_length); }

State merge(State first, State second) {
  const bool keeps_first = first.position < second.position ? !beats(second.best, first.best)
                                                            : beats(first.best, second.best);
  return State(keeps_first ? first.best : second.best,
               keeps_first ? first.position : second.position);
}

State summarise(const int column) {
  State state = State(FIRST_ITEM(0), chunk_start);
  FOR_EACH_ITEM {
    if (beats(ITEM(0), state.best)) state = State(ITEM(0), POSITION);
  }
  return state;
}

void finish(State state) {
  SET_RESULT(1, state.best);
  SET_RESULT(2, state.position);
}

#elif defined(BOTH_EXTREMES)
#define STATE(FIELD) FIELD(Value, least) FIELD(Value, greatest)
DECLARE_STATE

State identity() { return State(HIGHEST(COMMON), LOWEST(COMMON)); }

State merge(State first, State second) {
  return State(lesser(first.least, second.least), greater(first.greatest, second.greatest));
}

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state = merge(State(ITEM(0), ITEM(0)), state);
  return state;
}

void finish(State state) {
  SET_RESULT(1, state.least);
  SET_RESULT(2, state.greatest);
}

#else
#define STATE(FIELD) FIELD(Value, best)
DECLARE_STATE

#if defined(LEAST_MAGNITUDE) || defined(GREATEST_MAGNITUDE)
#define term abs
#else
#define term Value
#endif

State identity() { return State(WORST); }
State merge(State first, State second) { return State(better(first.best, second.best)); }

State summarise(const int column) {
  Value best = WORST;
  FOR_EACH_ITEM best = better(term(ITEM(0)), best);
  return State(best);
}

void finish(State state) { SET_RESULT(1, state.best); }
#endif
