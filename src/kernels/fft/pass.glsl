// One pass of Stockham's transform, which needs no reordering: a transform of `radix` values for
// each job, a place in a row. A workgroup takes several jobs, and runs the same method on them in
// shared memory, in steps of small radices.
//
// PART is the dtype of real and imaginary parts. SOURCE says what the input holds. CHIRPS_INPUT,
// WEIGHTED and CHIRPS_OUTPUT add the multiplications of Bluestein's method. With IS_SPECIALISED,
// the radices and the order of the accesses are constants. An inverse transform is a forward one
// between two conjugations.

#include "kernels/fft/twiddles.glsl"
#include "kernels/glsl/rows.glsl"

#define VALUES 0
#define HALF_SPECTRUM 1
#define CHIRP 2

DECLARE_ROWS(RANK, 2)

struct Parameters {
  uint64_t source;
  uint64_t destination;
  uint64_t weights;
  uint64_t scale;
  uint64_t steps;  // Their radices, a byte each.
  Index jobs;
  Index full_length;
  Index output_length;
  Index chirp_length;
  Index row_jobs;
  Divisor neighbours;  // The jobs of a row or, with ROWS_FIRST, the rows.
  Divisor done;
  Rows rows;
  uint radix;
  uint group_jobs;
  // Whether neighbouring threads take one job's values, or the same value of neighbouring jobs.
  uint loads_along_job;
  uint stores_along_job;
  int conjugation;  // -1 for an inverse transform.
  int chirp_conjugation;
};
#include "gpu/compiler/parameters.glsl"

// The mask tells the compiler the range, from which it sees what the trips have in common.
#define THREAD (gl_LocalInvocationIndex & WORKGROUP_SIZE - 1)
#define ITEMS (GROUP_JOBS * RADIX)
#if IS_SPECIALISED
#define GROUP_JOBS (CAPACITY / RADIX)
#define FOR_EACH_TRIP [[unroll]] for (int trip = 0; trip * WORKGROUP_SIZE < ITEMS; ++trip)
#include "kernels/fft/butterflies.glsl"
#else
#define RADIX parameters.radix
#define GROUP_JOBS parameters.group_jobs
#define LOADS_ALONG_JOB parameters.loads_along_job
#define STORES_ALONG_JOB parameters.stores_along_job
#define FOLLOWS_A_PASS int(parameters.done.value > 1)
#define FOR_EACH_TRIP for (int trip = 0; trip * WORKGROUP_SIZE < ITEMS; ++trip)
#include "kernels/fft/direct_steps.glsl"
#endif

Complex chirp(Index position) {
  const Index whole = 2 * parameters.chirp_length;
  const Index part = whole <= 1 << 17
                         ? Index(uint(position) * uint(position) % uint(whole))
                         : Index(uint64_t(position) * uint64_t(position) % uint64_t(whole));
  return turn(part, whole) * Complex(1, parameters.chirp_conjugation);
}

Complex load(Index start, Index position) {
  const Index count =
      CHIRPS_INPUT != 0 || SOURCE == CHIRP ? parameters.chirp_length : parameters.full_length;
#if SOURCE == CHIRP
  const Index distance = min(position, parameters.full_length - position);
  return distance < count ? chirp(distance) * Complex(1, -1) : Complex(0);
#else
  if (CHIRPS_INPUT != 0 && position >= count) return Complex(0);
  const bool is_mirrored = SOURCE == HALF_SPECTRUM && position > count / 2;
  const uvec4 words =
      LOAD_VECTOR(PART, INPUT_PARTS, parameters.source,
                  start + (is_mirrored ? count - position : position) * parameters.rows.steps[0]);
  const Complex value =
      Complex(COMPONENT(PART, words, 0), COMPONENT(PART, words, 1) * (is_mirrored ? -1 : 1));
  return CHIRPS_INPUT != 0 ? times(value, chirp(position)) : value;
#endif
}

void store(Index start, Index position, Complex value) {
  if (position >= parameters.output_length) return;
#if WEIGHTED
  const uvec4 weight = LOAD_VECTOR(PART, 2, parameters.weights, 2 * position);
  value = times(value, Complex(COMPONENT(PART, weight, 0), COMPONENT(PART, weight, 1)));
#endif
  if (CHIRPS_OUTPUT != 0) value = times(value, chirp(position));
  value *= FROM_BITS(PART, parameters.scale);
  uvec4 words = uvec4(0);
  SET_COMPONENT(PART, words, 0, value.x);
  SET_COMPONENT(PART, words, 1, value.y);
  STORE_VECTOR(PART, OUTPUT_PARTS, parameters.destination,
               start + position * parameters.rows.steps[1], words);
}

struct Slot {
  uint index;  // In shared memory.
  Index digit;
  Index place;
  Index starts[2];
};

// A slot past the last job is that job's, so that it may be loaded.
bool find_slot(uint item, bool along_job, out Slot slot) {
  const uint job = along_job ? item / RADIX : item % GROUP_JOBS;
  const uint digit = along_job ? item % RADIX : item / GROUP_JOBS;
  slot.index = job * RADIX + digit;
  slot.digit = Index(digit);
  const Index number = Index(group_index()) * Index(GROUP_JOBS) + Index(job);
  Index outer = min(number, parameters.jobs - 1);
  const Index inner = peel(outer, parameters.neighbours);
  slot.place = ROWS_FIRST != 0 ? outer : inner;
  locate(parameters.rows.batch, ROWS_FIRST != 0 ? inner : outer, slot.starts);
  return number < parameters.jobs;
}

#define ITEM (THREAD + trip * WORKGROUP_SIZE)

void main() {
  const Complex conjugation = Complex(1, parameters.conjugation);
  Slot slot;
  Complex loaded[CAPACITY / WORKGROUP_SIZE];
  FOR_EACH_TRIP {
    find_slot(min(ITEM, ITEMS - 1), LOADS_ALONG_JOB != 0, slot);
    loaded[trip] = load(slot.starts[0], slot.place + slot.digit * parameters.row_jobs);
  }
  FOR_EACH_TRIP {
    find_slot(ITEM, LOADS_ALONG_JOB != 0, slot);
    Complex value = loaded[trip] * conjugation;
    if (FOLLOWS_A_PASS != 0) {
      value = times(value, turn(slot.digit * peel(slot.place, parameters.done),
                                parameters.done.value * Index(RADIX)));
    }
    if (ITEM < ITEMS) VALUE(slot.index) = value;
  }

  run_steps();

  FOR_EACH_TRIP {
    if (find_slot(ITEM, STORES_ALONG_JOB != 0, slot) && ITEM < ITEMS) {
      const Index within = peel(slot.place, parameters.done);
      store(slot.starts[1],
            (slot.place * Index(RADIX) + slot.digit) * parameters.done.value + within,
            VALUE(slot.index) * conjugation);
    }
  }
}
