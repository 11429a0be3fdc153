// One step of one of bitsandbytes' 8-bit optimisers, by RULE. A workgroup takes a block of 256
// weights of the dtype WEIGHT, with a thread for each.
//
// Each of the STATES states has a byte for each weight, which names one of 256 sorted values, and a
// scale for each block. The step decodes them, updates them, and encodes them with a new scale.

#include "kernels/glsl/loops.glsl"
#include "kernels/glsl/maths.glsl"
#include "kernels/glsl/subgroups.glsl"

#define ADAM 0
#define ADEMAMIX 1
#define MOMENTUM 2
#define LION 3
#define RMSPROP 4
#define ADAGRAD 5

struct State {
  uint64_t codes;
  uint64_t scales;
  uint64_t values;
};

struct Parameters {
  uint64_t weights;
  uint64_t gradients;
  State states[STATES];
  int64_t count;
  vec3 betas;
  vec3 rests;  // 1 - beta
  vec2 corrections;
  float alpha;
  float epsilon;
  float rate;
  float decay;
  float gradient_scale;
};
#include "gpu/compiler/parameters.glsl"

shared float values[STATES][WORKGROUP_SIZE];
shared float peaks[STATES][WORKGROUP_SIZE / SUBGROUP_SIZE];

float average(const int which, float old, float fresh) {
  return old * parameters.betas[which] + fresh * parameters.rests[which];
}

// Returns the direction in which the weight falls.
float update(inout float weight, float gradient, inout float states[STATES]) {
#if RULE == ADAM || RULE == ADEMAMIX || RULE == LION
  weight *= 1 - parameters.rate * parameters.decay;
#else
  gradient += weight * parameters.decay;
#endif
#if RULE == ADAM || RULE == ADEMAMIX
  states[0] = average(0, states[0], gradient);
  states[1] = average(1, states[1], gradient * gradient);
  float direction = precise_divide(states[0], parameters.corrections[0]);
#if RULE == ADEMAMIX
  states[2] = average(2, states[2], gradient);
  direction += parameters.alpha * states[2];
#endif
  return precise_divide(
      direction,
      precise_divide(precise_sqrt(states[1]), parameters.corrections[1]) + parameters.epsilon);
#elif RULE == MOMENTUM
  return states[0] = states[0] * parameters.betas[0] + gradient;
#elif RULE == LION
  const float direction = sign(average(0, states[0], gradient));
  states[0] = average(1, states[0], gradient);
  return direction;
#else
  states[0] = RULE == RMSPROP ? average(0, states[0], gradient * gradient)
                              : states[0] + gradient * gradient;
  return precise_divide(gradient, precise_sqrt(states[0]) + parameters.epsilon);
#endif
}

uint nearest_code(const int state, float value) {
  uint code = 0;
  FOR(bit, 8) {
    const uint higher = code + (128 >> bit);
    if (value > (values[state][higher - 1] + values[state][higher]) * 0.5) code = higher;
  }
  return code;
}

void main() {
  const uint thread = gl_LocalInvocationIndex;
  const int64_t place = int64_t(group_index()) * WORKGROUP_SIZE + thread;
  const bool exists = place < parameters.count;
  float states[STATES];
  FOR(state, STATES) {
    const State own = parameters.states[state];
    values[state][thread] = LOAD(f32, own.values, thread);
    states[state] = exists ? LOAD(f32, own.values, LOAD(u8, own.codes, place)) *
                                 LOAD(f32, own.scales, group_index())
                           : 0;
  }
  if (exists) {
    float weight = LOAD(WEIGHT, parameters.weights, place);
    const float direction = update(
        weight, LOAD(WEIGHT, parameters.gradients, place) * parameters.gradient_scale, states);
    STORE(WEIGHT, parameters.weights, place, weight - parameters.rate * direction);
  }
  FOR(state, STATES) {
    const float peak = subgroup_max(abs(states[state]));
    if (gl_SubgroupInvocationID == 0) peaks[state][gl_SubgroupID] = peak;
  }
  barrier();
  FOR(state, STATES) {
    float peak = 0;
    FOR(other, WORKGROUP_SIZE / SUBGROUP_SIZE) peak = max(peak, peaks[state][other]);
    if (thread == 0) STORE(f32, parameters.states[state].scales, group_index(), peak);
    if (exists) {
      STORE(u8, parameters.states[state].codes, place,
            int(nearest_code(state, peak > 0 ? precise_divide(states[state], peak) : 0)));
    }
  }
}
