// One step of an optimiser, in one pass: the function update_<RULE> at every element.
//
// The columns are the parameters, their gradients, STATES tensors of state and, for a rule that
// needs it, a float32 count of steps. optimisers.cpp gives the meaning of each rule's constants.

struct Settings {
  uint64_t rate_address;  // These three are read with HAS_RATE, HAS_SCALE and HAS_SKIP.
  uint64_t scale_address;
  uint64_t skip_address;
  uint64_t rate;
  uint64_t weight_decay;
  uint64_t constants[5];
  uint maximize;
  uint is_decay_decoupled;
};
#include "kernels/foreach/table.glsl"

#define CONSTANT(n) FROM_BITS(COMMON, settings.constants[n])

Settings settings;
Value rate;
Value deviation_factor;
Value states[3];

// Each prepare_ function runs once, and each update_ function returns what the rate multiplies.
void prepare_sgd(Value steps) {}

Value update_sgd(Value gradient) {
  if (STATES == 0) return gradient;
  const bool is_first = CONSTANT(2) != 0;
  const bool is_nesterov = CONSTANT(3) != 0;
  states[0] = is_first ? gradient : CONSTANT(0) * states[0] + CONSTANT(1) * gradient;
  return is_nesterov ? gradient + CONSTANT(0) * states[0] : states[0];
}

void prepare_adagrad(Value steps) { rate /= 1 + (steps - 1) * CONSTANT(0); }

Value update_adagrad(Value gradient) {
  states[0] += gradient * gradient;
  return gradient / (precise_sqrt(states[0]) + CONSTANT(1));
}

// 1 - beta^steps would lose most of its digits to the rounding of a beta near 1.
void prepare_adam(Value steps) {
  rate /= -precise_expm1(steps * CONSTANT(2));
  deviation_factor = precise_rsqrt(-precise_expm1(steps * CONSTANT(3)));
}

Value update_adam(Value gradient) {
  states[0] += CONSTANT(0) * (gradient - states[0]);
  states[1] += CONSTANT(1) * (gradient * gradient - states[1]);
  if (STATES == 3) states[2] = states[2] > states[1] ? states[2] : states[1];
  return states[0] / (precise_sqrt(states[STATES == 3 ? 2 : 1]) * deviation_factor + CONSTANT(4));
}

void main() {
  settings = parameters.settings;
  if (HAS_SKIP == 1 && LOAD(f32, settings.skip_address, 0) == 1) return;
  find_chunk();
  rate = FROM_BITS(COMMON, settings.rate);
  if (HAS_RATE == 1) rate = LOAD(f32, settings.rate_address, 0);
  const bool is_scaled = HAS_SCALE == 1;
  const Value unscale = is_scaled ? precise_divide(1.0, LOAD(f32, settings.scale_address, 0)) : 1;
  const Value weight_decay = FROM_BITS(COMMON, settings.weight_decay);
  const Value shrinkage = settings.is_decay_decoupled != 0 ? rate * weight_decay : 0;
  const Value penalty = settings.is_decay_decoupled != 0 ? 0 : weight_decay;
  PASTE(prepare_, RULE)(COLUMNS > STATES + 2 ? LOAD(f32, row.addresses[COLUMNS - 1], 0) : 0);

  FOR_EACH_VECTOR(position) {
    uvec4 words[STATES + 2];
    uvec4 results[STATES + 2];
    [[unroll]] for (int column = 0; column < STATES + 2; ++column) {
      words[column] = load_vector(column, position);
      results[column] = uvec4(0);
    }
    [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
      Value weight = COMPONENT(COMMON, words[0], component);
      Value gradient = COMPONENT(COMMON, words[1], component) * unscale;
      SET_COMPONENT(COMMON, results[1], component, gradient);
      if (settings.maximize != 0) gradient = -gradient;
      if (penalty != 0) gradient += penalty * weight;
      if (shrinkage != 0) weight -= shrinkage * weight;
      [[unroll]] for (int state = 0; state < STATES; ++state) {
        states[state] = COMPONENT(COMMON, words[state + 2], component);
      }
      weight -= rate * PASTE(update_, RULE)(gradient);
      SET_COMPONENT(COMMON, results[0], component, weight);
      [[unroll]] for (int state = 0; state < STATES; ++state) {
        SET_COMPONENT(COMMON, results[state + 2], component, states[state]);
      }
    }
    [[unroll]] for (int column = 0; column < STATES + 2; ++column) {
      if (column != 1 || is_scaled) store_vector(column, position, results[column]);
    }
  }
}
