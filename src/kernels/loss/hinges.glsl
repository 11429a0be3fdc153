// A function of the reduce engine for the multilabel margin loss. Over pairs of a target's score
// and another class's, it gives the SUM of the hinges or the COUNT of those that are not zero.

#define STATE(FIELD) FIELD(Value, total)
DECLARE_SUMS

Value term(Value hinge) {
#ifdef COUNT
  return Value(hinge > 0);
#else
  return hinge > 0 ? hinge : Value(0);
#endif
}

State summarise(const int column) {
  State state = identity();
  FOR_EACH_ITEM state.total += term(1 - ITEM(0) + ITEM(1));
  return state;
}

void finish(State state) { SET_RESULT(INPUTS, state.total); }
