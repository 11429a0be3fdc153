// The functions that sum exponentials: LOG_SUM_EXP, LOG_SOFTMAX, SOFTMAX and SAFE_SOFTMAX, which
// gives zeros where a whole slice is -inf.

#include "kernels/glsl/limits.glsl"
#include "kernels/glsl/maths.glsl"

// The built-in function's error is far below a 16-bit input's, and it keeps up with memory.
Value exponential(Value x) { return SIZE(TYPE_0) == 2 ? Value(exp(float(x))) : precise_exp(x); }

// `total` sums exp(item - pivot(peak)).
#define STATE(FIELD) FIELD(Value, peak) FIELD(Value, total)
DECLARE_STATE

#define NEUTRAL LOWEST(COMMON)

Value pivot(Value peak) { return is_inf(peak) ? Value(0) : peak; }

State identity() { return State(LOWEST(COMMON), Value(0)); }

State merge(State first, State second) {
  const bool is_first_higher = first.peak > second.peak;
  const Value peak = is_first_higher ? first.peak : second.peak;
  const Value ratio = exponential((is_first_higher ? second.peak : first.peak) - pivot(peak));
  return State(peak, is_first_higher ? first.total + second.total * ratio
                                     : first.total * ratio + second.total);
}

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state.peak = max(state.peak, ITEM(0));
  FOR_EACH_ITEM state.total += exponential(ITEM(0) - pivot(state.peak));
  return state;
}

#ifdef LOG_SUM_EXP
void finish(State state) { SET_RESULT(1, precise_log(state.total) + pivot(state.peak)); }
#else
struct Summary {
  Value peak;
  Value correction;
};

Summary finish(State state) {
#ifdef SAFE_SOFTMAX
  if (!is_nonzero(state.total)) return Summary(Value(0), Value(0));
#endif
  if (is_inf(state.peak)) state.total = Value(uintBitsToFloat(0x7fc00000u));
#ifdef LOG_SOFTMAX
  return Summary(state.peak, precise_log(state.total));
#else
  return Summary(state.peak, precise_divide(Value(1), state.total));
#endif
}

Value rewrite(Summary summary, Value items[INPUTS]) {
  const Value gap = items[0] - summary.peak;
#ifdef LOG_SOFTMAX
  const Value result = gap - summary.correction;
  return result;
#else
  return exponential(gap) * summary.correction;
#endif
}
#endif
