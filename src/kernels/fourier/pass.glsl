// One pass of Stockham's transform, which needs no reordering: a transform of `radix` values for each
// job, a place in a row. A workgroup takes several jobs, and runs the same method on them in shared
// memory, in steps of small radices.
//
// PART is the dtype of real and imaginary parts. SOURCE says what the input holds. CHIRPS_INPUT,
// WEIGHTED and CHIRPS_OUTPUT add the multiplications of Bluestein's method.

#include "kernels/glsl/maths.glsl"
#include "kernels/glsl/rows.glsl"

#define Float VALUE_TYPE(PART)
#if SIZE(PART) == 8
#define FLOAT_BITS 64
#define Complex dvec2
#else
#define FLOAT_BITS 32
#define Complex vec2
#endif
#include "kernels/glsl/maths_trigonometric.glsl"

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
  Divisor row_jobs;
  Divisor done;
  Rows rows;
  uint radix;
  uint group_jobs;
  // Whether neighbouring threads take one job's values, or the same value of neighbouring jobs.
  uint loads_along_job;
  uint stores_along_job;
  int direction;
  int chirp_direction;
};
#include "gpu/parameters.glsl"

shared Complex values[2][CAPACITY];
shared Complex roots[CAPACITY];

Complex times(Complex first, Complex second) {
  return Complex(first.x * second.x - first.y * second.y, first.x * second.y + first.y * second.x);
}

// exp(direction × 2πi × part / whole), for a part below the whole. Quarter turns are exact.
Complex turn(int64_t part, int64_t whole, int direction) {
  const int quadrant = int(8 * part >= whole) + int(8 * part >= 3 * whole) +
                       int(8 * part >= 5 * whole) + int(8 * part >= 7 * whole);
  const Float angle = FLOAT_PI / 2 * precise_divide(Float(4 * part - quadrant * whole), Float(whole));
  return Complex(sine_in_quadrant(angle, quadrant + 1), direction * sine_in_quadrant(angle, quadrant));
}

Complex chirp(Index position) {
  const int64_t whole = 2 * int64_t(parameters.chirp_length);
  return turn(int64_t(uint64_t(position) * uint64_t(position) % uint64_t(whole)), whole,
              parameters.chirp_direction);
}

Complex load(Index start, Index position) {
  const Index count = CHIRPS_INPUT != 0 || SOURCE == CHIRP ? parameters.chirp_length
                                                           : parameters.full_length;
#if SOURCE == CHIRP
  const Index distance = min(position, parameters.full_length - position);
  return distance < count ? chirp(distance) * Complex(1, -1) : Complex(0);
#else
  if (position >= count) return Complex(0);
  const bool is_mirrored = SOURCE == HALF_SPECTRUM && position > count / 2;
  const uvec4 words =
      LOAD_PACKET(PART, INPUT_PARTS, parameters.source,
                  start + (is_mirrored ? count - position : position) * parameters.rows.steps[0]);
  const Complex value = Complex(LANE(PART, words, 0), LANE(PART, words, 1) * (is_mirrored ? -1 : 1));
  return CHIRPS_INPUT != 0 ? times(value, chirp(position)) : value;
#endif
}

void store(Index start, Index position, Complex value) {
  if (position >= parameters.output_length) return;
#if WEIGHTED
  const uvec4 weight = LOAD_PACKET(PART, 2, parameters.weights, 2 * position);
  value = times(value, Complex(LANE(PART, weight, 0), LANE(PART, weight, 1)));
#endif
  if (CHIRPS_OUTPUT != 0) value = times(value, chirp(position));
  value *= FROM_BITS(PART, parameters.scale);
  uvec4 words = uvec4(0);
  SET_LANE(PART, words, 0, value.x);
  SET_LANE(PART, words, 1, value.y);
  STORE_PACKET(PART, OUTPUT_PARTS, parameters.destination,
               start + position * parameters.rows.steps[1], words);
}

struct Slot {
  uint index;  // In shared memory.
  Index digit;
  Index place;
  Index starts[2];
};

bool find_slot(uint item, bool along_job, out Slot slot) {
  const uint job = along_job ? item / parameters.radix : item % parameters.group_jobs;
  const uint digit = along_job ? item % parameters.radix : item / parameters.group_jobs;
  slot.index = job * parameters.radix + digit;
  slot.digit = Index(digit);
  Index row = Index(group_index()) * Index(parameters.group_jobs) + Index(job);
  const bool exists = row < parameters.jobs;
  slot.place = peel(row, parameters.row_jobs);
  locate(parameters.rows.batch, row, slot.starts);
  return exists;
}

// Each thread sums one output directly, so any radix takes the same code.
void run_step(uint from, uint step_radix, uint done, uint items) {
  const uint span = done * step_radix;
  const uint spacing = parameters.radix / step_radix;
  for (uint item = gl_LocalInvocationIndex; item < items; item += WORKGROUP_SIZE) {
    const uint own = item % parameters.radix;
    const uint first = item - own + own / span * done + own % done;
    const uint root_step = own % span * (parameters.radix / span);
    Complex sum = values[from][first];
    uint root = 0;
    for (uint term = 1; term < step_radix; ++term) {
      root += root_step;
      if (root >= parameters.radix) root -= parameters.radix;
      sum += times(values[from][first + term * spacing], roots[root]);
    }
    values[from ^ 1][item] = sum;
  }
}

void main() {
  const uint items = parameters.group_jobs * parameters.radix;
  for (uint root = gl_LocalInvocationIndex; root < parameters.radix; root += WORKGROUP_SIZE) {
    roots[root] = turn(root, parameters.radix, parameters.direction);
  }
  for (uint item = gl_LocalInvocationIndex; item < items; item += WORKGROUP_SIZE) {
    Slot slot;
    Complex value = Complex(0);
    if (find_slot(item, parameters.loads_along_job != 0, slot)) {
      value = load(slot.starts[0], slot.place + slot.digit * parameters.row_jobs.value);
      if (parameters.done.value > 1) {
        value = times(value, turn(slot.digit * peel(slot.place, parameters.done),
                                  parameters.done.value * Index(parameters.radix), parameters.direction));
      }
    }
    values[0][slot.index] = value;
  }
  barrier();

  uint from = 0;
  uint done = 1;
  for (uint64_t steps = parameters.steps; steps != 0; steps >>= 8) {
    run_step(from, uint(steps) & 0xffu, done, items);
    done *= uint(steps) & 0xffu;
    from ^= 1;
    barrier();
  }

  for (uint item = gl_LocalInvocationIndex; item < items; item += WORKGROUP_SIZE) {
    Slot slot;
    if (!find_slot(item, parameters.stores_along_job != 0, slot)) continue;
    const Index within = peel(slot.place, parameters.done);
    store(slot.starts[1],
          (slot.place * Index(parameters.radix) + slot.digit) * parameters.done.value + within,
          values[from][slot.index]);
  }
}
