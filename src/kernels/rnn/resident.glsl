// The part of step.glsl that keeps a narrow layer's hidden weight in registers, and walks many
// steps in one launch. A workgroup takes one sample. The layer has at most UNITS units.
//
// A thread multiplies a slice of the last step's values by the weights of one unit. The first
// slice's threads add those shares up, and take the step.

#define SLICES (WORKGROUP_SIZE / UNITS)
#define SLICE_LENGTH (UNITS / SLICES)

// The hidden state, or the gradients of the gates.
shared Value passed_on[BACKWARD != 0 ? GATES : 1][UNITS];
shared Value shares[SLICES][PRODUCTS][UNITS];

Value weights[GATES][SLICE_LENGTH];
uint slice;

void pass_on(int part, Value value) { passed_on[part][unit] = CONVERT(COMMON, value); }

bool add_shares(inout Value sums[PRODUCTS]) {
  const uint own = gl_LocalInvocationIndex % UNITS;
  Value share[PRODUCTS];
  FOR(part, PRODUCTS) share[part] = 0;
  barrier();
  FOR(gate, GATES)
    FOR(next, SLICE_LENGTH) {
      const Value value = passed_on[BACKWARD != 0 ? gate : 0][slice * SLICE_LENGTH + next];
      share[gate % PRODUCTS] = fma(weights[gate][next], value, share[gate % PRODUCTS]);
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
    FOR(next, SLICE_LENGTH) {
      const Index other = Index(slice * SLICE_LENGTH + next);
      const Index line = gate * units + (BACKWARD != 0 ? other : unit);
      const Index place = line * parameters.weight_strides[0] +
                          (BACKWARD != 0 ? unit : other) * parameters.weight_strides[1];
      weights[gate][next] = other < units ? LOAD(COMMON, parameters.weight, place) : 0;
    }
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
