// The part of step.glsl that keeps a narrow layer's hidden weight in registers, and walks many
// steps in one launch. A workgroup takes one sample. The layer has at most UNITS units.
//
// A thread multiplies a slice of the last step's values by the weights of one unit. The first
// slice's threads add those shares up, and take the step. It holds HELD weights of each gate, and
// loads any others again in each step, from the cache.

#define SLICES (WORKGROUP_SIZE / UNITS)
#define SLICE_LENGTH (UNITS / SLICES)
#define HELD (SLICE_LENGTH < MOST_HELD ? SLICE_LENGTH : MOST_HELD)

// The hidden state, or the gradients of the gates.
shared Value passed_on[BACKWARD != 0 ? GATES : 1][UNITS];
shared Value shares[SLICES][PRODUCTS][UNITS];

Value weights[GATES][HELD];
uint slice;

void pass_on(int part, Value value) { passed_on[part][unit] = CONVERT(COMMON, value); }

Value load_weight(int gate, int next) {
  const Index units = parameters.units.value;
  const Index other = Index(slice * SLICE_LENGTH + next);
  const Index read = min(other, units - 1);
  const Index line = gate * units + (BACKWARD != 0 ? read : unit);
  const Value weight = LOAD(COMMON, parameters.weight,
                            line * parameters.weight_strides[0] +
                                (BACKWARD != 0 ? unit : read) * parameters.weight_strides[1]);
  return other < units ? weight : 0;
}

#define ADD_PRODUCTS(first, WEIGHT)                                                 \
  FOR(gate, GATES)                                                                  \
    FOR(next, HELD) {                                                               \
      const Value value =                                                           \
          passed_on[BACKWARD != 0 ? gate : 0][slice * SLICE_LENGTH + first + next]; \
      share[gate % PRODUCTS] = fma(WEIGHT, value, share[gate % PRODUCTS]);          \
    }

bool add_shares(inout Value sums[PRODUCTS]) {
  const uint own = gl_LocalInvocationIndex % UNITS;
  Value share[PRODUCTS];
  FOR(part, PRODUCTS) share[part] = 0;
  barrier();
  ADD_PRODUCTS(0, weights[gate][next])
  [[dont_unroll]] for (int first = HELD; first < SLICE_LENGTH; first += HELD) {
    ADD_PRODUCTS(first, load_weight(gate, first + next))
  }
  FOR(part, PRODUCTS) shares[slice][part][own] = share[part];
  barrier();
  if (gl_LocalInvocationIndex >= parameters.units.value) return false;
  FOR(other, SLICES)
    FOR(part, PRODUCTS) sums[part] += shares[other][part][own];
  return true;
}

void take_step();

void main() {
  const Index units = parameters.units.value;
  slice = gl_LocalInvocationIndex / UNITS;
  unit = min(Index(gl_LocalInvocationIndex % UNITS), units - 1);
  sample_number = Index(group_index());
  row = sample_number + parameters.first_row;
  FOR(gate, GATES)
    FOR(next, HELD) weights[gate][next] = load_weight(gate, next);
  if (slice == 0) {
    const bool is_unit = gl_LocalInvocationIndex < units;
#if BACKWARD
    FOR(gate, GATES) {
      const Index before = at(gate, GATES) - parameters.row_step * GATES * units;
      passed_on[gate][gl_LocalInvocationIndex] =
          is_unit && parameters.goes_on != 0 ? LOAD(COMMON, parameters.hidden_gates, before) : 0;
    }
#else
    passed_on[0][gl_LocalInvocationIndex] = is_unit ? LOAD(COMMON, parameters.hidden, STATE) : 0;
#endif
  }
  for (Index step = 0; step < parameters.count; ++step, row += parameters.row_step) take_step();
}
