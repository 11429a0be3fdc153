// Viterbi's algorithm over the frames from `first` up to `end`, in one workgroup; see audio.h.
//
// Going forward, a cell's score becomes that of the best path into it. With GOES_BACK, one thread
// follows the best path, from the state that the launch before has left in `reached`.

#include "kernels/glsl/types.glsl"

#define Value VALUE_TYPE(TYPE)

// Threads read what others wrote for the frame before.
layout(buffer_reference, scalar, buffer_reference_align = SIZE(TYPE)) coherent buffer Score {
  Value value;
};

struct Parameters {
  uint64_t scores;
  uint64_t labels;
  uint64_t path;
  uint64_t reached;
  int64_t frames;
  int64_t states;
  int64_t first;
  int64_t end;
};
#include "gpu/compiler/parameters.glsl"

#define SCORE(frame, state) \
  Score(ADDRESS(TYPE, parameters.scores, (frame) * parameters.states + (state))).value
#define LABEL(state) LOAD(i64, parameters.labels, state)

// A path stays, steps on, or jumps the blank between two different tokens.
int64_t best_before(int64_t frame, int64_t state) {
  int64_t best = state;
  if (state > 0 && SCORE(frame - 1, state - 1) > SCORE(frame - 1, best)) best = state - 1;
  if (state > 1 && LABEL(state) != LABEL(state - 2) &&
      SCORE(frame - 1, state - 2) > SCORE(frame - 1, best)) {
    best = state - 2;
  }
  return best;
}

void main() {
#if GOES_BACK
  if (gl_LocalInvocationIndex > 0) return;
  int64_t state = parameters.states - 1;
  if (parameters.end < parameters.frames) {
    state = LOAD(i64, parameters.reached, 0);
  } else if (state > 0 &&
             SCORE(parameters.end - 1, state) <= SCORE(parameters.end - 1, state - 1)) {
    --state;
  }
  for (int64_t frame = parameters.end - 1; frame >= parameters.first; --frame) {
    STORE(i64, parameters.path, frame, LABEL(state));
    if (frame > 0) state = best_before(frame, state);
  }
  STORE(i64, parameters.reached, 0, state);
#else
  for (int64_t frame = parameters.first; frame < parameters.end; ++frame) {
    for (int64_t state = gl_LocalInvocationIndex; state < parameters.states;
         state += WORKGROUP_SIZE) {
      Value before = state < 2 ? 0 : uintBitsToFloat(0xff800000u);
      if (frame > 0) before = SCORE(frame - 1, best_before(frame, state));
      SCORE(frame, state) += before;
    }
    memoryBarrierBuffer();
    barrier();
  }
#endif
}
