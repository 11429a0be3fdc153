// The functions of scan.glsl: a State, its identity, its result, and a `merge` that takes either
// order.

#include "kernels/glsl/limits.glsl"
#include "kernels/glsl/maths.glsl"

#if defined(MINIMUM) || defined(MAXIMUM)
#define HAS_POSITIONS 1

struct State {
  Value value;
  Index position;
};

#define STATE_OF(value, position) State(value, position)
#define RESULT_OF(state) state.value
#define SHUFFLED(SHUFFLE, state, by) State(SHUFFLE(state.value, by), SHUFFLE(state.position, by))

#ifdef MINIMUM
State identity() { return State(HIGHEST(OUTPUT), Index(-1)); }
bool beats(Value first, Value second) {
  return !is_nan(second) && (is_nan(first) || first < second);
}
#else
State identity() { return State(LOWEST(OUTPUT), Index(-1)); }
bool beats(Value first, Value second) {
  return !is_nan(second) && (is_nan(first) || first > second);
}
#endif

State merge(State first, State second) {
  const bool keeps_first = first.position < second.position ? beats(first.value, second.value)
                                                            : !beats(second.value, first.value);
  return State(keeps_first ? first.value : second.value,
               keeps_first ? first.position : second.position);
}

#elif defined(LONG_PRODUCT) || defined(PRODUCT) && IS_FLOAT(OUTPUT)
#define HAS_POSITIONS 0

struct State {
  Value fraction;
  int exponent;
#ifdef LONG_PRODUCT
  float correction;
#define SHUFFLED(SHUFFLE, state, by) \
  State(SHUFFLE(state.fraction, by), SHUFFLE(state.exponent, by), SHUFFLE(state.correction, by))
#else
#define SHUFFLED(SHUFFLE, state, by) State(SHUFFLE(state.fraction, by), SHUFFLE(state.exponent, by))
#endif
};
#include "kernels/glsl/product.glsl"

#define STATE_OF(value, position) factor_of(value)
#define RESULT_OF(state) with_exponent(state.fraction, state.exponent)
#define merge_item multiply_by_factor

// Only totals that are carried along need their corrections. A result takes under twenty roundings.
#define uncorrected(state) multiply_roughly(identity(), state)
State merge_for_result(State first, State second) {
  return multiply_roughly(corrected(first), corrected(second));
}

#elif defined(SUM) || defined(PRODUCT)
#define HAS_POSITIONS 0

struct State {
  Value value;
};

#define STATE_OF(value, position) State(value)
#define RESULT_OF(state) state.value
#define SHUFFLED(SHUFFLE, state, by) State(SHUFFLE(state.value, by))

#if defined(SUM)
State identity() { return State(Value(0)); }
State merge(State first, State second) { return State(first.value + second.value); }
#else
State identity() { return State(Value(1)); }
State merge(State first, State second) { return State(first.value * second.value); }
#endif

#else
#define HAS_POSITIONS 0

// The logarithm of exp(peak) * (1 + rest). Kept apart, a large peak is rounded into it only once.
struct State {
  Value peak;
  Value rest;
};

#define STATE_OF(value, position) State(value, Value(0))
#define RESULT_OF(state) (state.peak + precise_log1p(state.rest))
#define SHUFFLED(SHUFFLE, state, by) State(SHUFFLE(state.peak, by), SHUFFLE(state.rest, by))

State identity() { return State(LOWEST(OUTPUT), Value(0)); }

State merge(State first, State second) {
  const bool is_first_higher = is_nan(first.peak) || first.peak > second.peak;
  const Value peak = is_first_higher ? first.peak : second.peak;
  const Value ratio = precise_exp((is_first_higher ? second.peak : first.peak) - peak);
  const Value rest = is_first_higher ? fma(1 + second.rest, ratio, first.rest)
                                     : fma(1 + first.rest, ratio, second.rest);
  return State(peak, is_finite(peak) ? rest : Value(0));
}
#endif

#ifndef merge_item
#define merge_item merge
#define uncorrected(state) (state)
#define merge_for_result merge
#endif
