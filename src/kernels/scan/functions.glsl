// The functions of scan.glsl: a State, its identity, and a `merge` that takes either order.

#include "kernels/glsl/limits.glsl"
#include "kernels/glsl/maths.glsl"

#if defined(MINIMUM) || defined(MAXIMUM)
#define HAS_POSITIONS 1

struct State {
  Value value;
  Index position;
};

#define STATE_OF(value, position) State(value, position)
#define SHUFFLED(SHUFFLE, state, by) State(SHUFFLE(state.value, by), SHUFFLE(state.position, by))

#ifdef MINIMUM
State identity() { return State(HIGHEST(OUTPUT), Index(-1)); }
bool beats(Value first, Value second) { return !is_nan(second) && (is_nan(first) || first < second); }
#else
State identity() { return State(LOWEST(OUTPUT), Index(-1)); }
bool beats(Value first, Value second) { return !is_nan(second) && (is_nan(first) || first > second); }
#endif

State merge(State first, State second) {
  const bool keeps_first = first.position < second.position ? beats(first.value, second.value)
                                                            : !beats(second.value, first.value);
  return State(keeps_first ? first.value : second.value,
               keeps_first ? first.position : second.position);
}

#else
#define HAS_POSITIONS 0

struct State {
  Value value;
};

#define STATE_OF(value, position) State(value)
#define SHUFFLED(SHUFFLE, state, by) State(SHUFFLE(state.value, by))

#if defined(SUM)
State identity() { return State(Value(0)); }
State merge(State first, State second) { return State(first.value + second.value); }
#elif defined(PRODUCT)
State identity() { return State(Value(1)); }
State merge(State first, State second) { return State(first.value * second.value); }
#else
State identity() { return State(LOWEST(OUTPUT)); }

State merge(State first, State second) {
  const bool is_first_higher = is_nan(first.value) || first.value > second.value;
  const Value high = is_first_higher ? first.value : second.value;
  const Value low = is_first_higher ? second.value : first.value;
  return State(is_finite(high) ? high + precise_log1p(precise_exp(low - high)) : high);
}
#endif
#endif
