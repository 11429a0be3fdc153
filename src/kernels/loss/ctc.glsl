// Sums the probabilities of a sequence's alignments, in logarithms; see ctc.h.
//
// A workgroup takes one sample, a frame at a time, and its threads share the states. With
// IS_BACKWARD it walks both frames and states from the end.

#include "kernels/glsl/maths.glsl"

#define Value VALUE_TYPE(TYPE)

// Threads read what others wrote for the frame before.
layout(buffer_reference, scalar, buffer_reference_align = SIZE(TYPE)) coherent buffer Cell {
  Value value;
};

struct Parameters {
  uint64_t cells;
  uint64_t labels;
  uint64_t lengths;
  uint64_t losses;
  int64_t samples;
  int64_t frames;
  int64_t states;
};
#include "gpu/compiler/parameters.glsl"

#define NEVER Value(uintBitsToFloat(0xff800000u))

int frames_used;
int states_used;

int place_of(int number, int used) {
  return IS_BACKWARD != 0 && number < used ? used - 1 - number : number;
}

Cell cell_at(int frame, int state) {
  const int64_t row = int64_t(group_index()) * parameters.frames + place_of(frame, frames_used);
  return Cell(
      ADDRESS(TYPE, parameters.cells, row * parameters.states + place_of(state, states_used)));
}

int64_t label_at(int state) {
  const int64_t first = int64_t(group_index()) * parameters.states;
  return LOAD(i64, parameters.labels, first + place_of(state, states_used));
}

// The paths that can enter `state` in `frame`: they stay, step on, or jump a blank.
Value entering(int frame, int state, bool jumps) {
  if (frame == 0) return state < 2 ? Value(0) : NEVER;
  const Value stayed = cell_at(frame - 1, state).value;
  Value stepped = NEVER;
  Value jumped = NEVER;
  if (state > 0) stepped = cell_at(frame - 1, state - 1).value;
  if (jumps) jumped = cell_at(frame - 1, state - 2).value;
  Value most = max(stayed, max(stepped, jumped));
  if (is_inf(most)) most = 0;
  return most + precise_log(precise_exp(stayed - most) + precise_exp(stepped - most) +
                            precise_exp(jumped - most));
}

void main() {
  frames_used = int(LOAD(i64, parameters.lengths, group_index()));
  states_used = 2 * int(LOAD(i64, parameters.lengths, parameters.samples + group_index())) + 1;
  for (int frame = 0; frame < parameters.frames; ++frame) {
    for (int state = int(gl_LocalInvocationIndex); state < parameters.states;
         state += WORKGROUP_SIZE) {
      Cell cell = cell_at(frame, state);
      Value total = NEVER;
      if (frame < frames_used && state < states_used) {
        const bool jumps = state > 1 && label_at(state) != label_at(state - 2);
        total = entering(frame, state, jumps) + cell.value;
      }
      cell.value = total;
    }
    memoryBarrierBuffer();
    barrier();
  }
#if !IS_BACKWARD
  if (gl_LocalInvocationIndex == 0) {
    // A path ends on the last label or on the blank after it.
    Value total = states_used == 1 ? Value(0) : NEVER;
    if (frames_used > 0) total = entering(frames_used, states_used - 1, false);
    STORE(TYPE, parameters.losses, group_index(), -total);
  }
#endif
}
