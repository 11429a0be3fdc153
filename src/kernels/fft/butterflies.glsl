// The steps of a pass whose radices are the constants STEP_0 to STEP_7, of which unused ones are 1.
// A thread takes a whole butterfly into registers, so the steps work in place.

// The low bits are mixed with higher ones, so that no power-of-two stride stays in one bank.
shared Complex values[CAPACITY];
uint spot(uint index) { return index ^ (index >> 4 ^ index >> 8) & 15; }
#define VALUE(index) values[spot(index)]
#if RADIX & RADIX - 1
#define VALUE_PAST(base, offset) VALUE((base) + (offset))
#else
// The two share no bit, which leaves one operation for each constant offset.
#define VALUE_PAST(base, offset) values[spot(base) ^ spot(offset)]
#endif

#define UNROLLED(index, first, end) [[unroll]] for (int index = first; index < (end); ++index)

Complex turned(Complex value, const int part, const int whole) {
  if (part == 0) return value;
  return 4 * part == whole ? Complex(value.y, -value.x) : times(value, turn(part, whole));
}

void transform(inout Complex terms[1]) {}
void transform(inout Complex terms[2]) {
  terms = Complex[](terms[0] + terms[1], terms[0] - terms[1]);
}

#define DEFINE_EVEN_TRANSFORM(size)                        \
  void transform(inout Complex terms[size]) {              \
    Complex even[size / 2];                                \
    Complex odd[size / 2];                                 \
    UNROLLED(term, 0, size / 2) {                          \
      even[term] = terms[2 * term];                        \
      odd[term] = terms[2 * term + 1];                     \
    }                                                      \
    transform(even);                                       \
    transform(odd);                                        \
    UNROLLED(term, 0, size / 2) {                          \
      const Complex other = turned(odd[term], term, size); \
      terms[term] = even[term] + other;                    \
      terms[term + size / 2] = even[term] - other;         \
    }                                                      \
  }

// Opposite terms share their cosines and sines, and so do opposite outputs.
#define DEFINE_ODD_TRANSFORM(size)                                                \
  void transform(inout Complex terms[size]) {                                     \
    const Complex given[size] = terms;                                            \
    UNROLLED(term, 1, size / 2 + 1) terms[0] += given[term] + given[size - term]; \
    UNROLLED(own, 1, size / 2 + 1) {                                              \
      Complex cosines = given[0];                                                 \
      Complex sines = Complex(0);                                                 \
      UNROLLED(term, 1, size / 2 + 1) {                                           \
        const Complex root = turn(own * term % size, size);                       \
        cosines = fma(given[term] + given[size - term], root.xx, cosines);        \
        sines = fma(given[term] - given[size - term], root.yy, sines);            \
      }                                                                           \
      terms[own] = cosines + Complex(-sines.y, sines.x);                          \
      terms[size - own] = cosines - Complex(-sines.y, sines.x);                   \
    }                                                                             \
  }

DEFINE_EVEN_TRANSFORM(4)
DEFINE_EVEN_TRANSFORM(8)
DEFINE_EVEN_TRANSFORM(16)
DEFINE_ODD_TRANSFORM(3)
DEFINE_ODD_TRANSFORM(5)
DEFINE_ODD_TRANSFORM(7)
DEFINE_ODD_TRANSFORM(11)
DEFINE_ODD_TRANSFORM(13)

// A root's powers up to 15 are each one product of these, so that errors do not pile up.
struct Powers {
  Complex low[4];
  Complex high[4];
};

Powers powers_of_turn(uint part, const int whole) {
  Powers powers;
  powers.low[1] = turn(Index(part), whole);
  powers.high[1] = turn(Index(4 * part % whole), whole);
  UNROLLED(power, 2, 4) {
    powers.low[power] = times(powers.low[power - 1], powers.low[1]);
    powers.high[power] = times(powers.high[power - 1], powers.high[1]);
  }
  return powers;
}

Complex power_of(Powers powers, const int power) {
  if (power < 4) return powers.low[power];
  return power % 4 == 0 ? powers.high[power / 4]
                        : times(powers.high[power / 4], powers.low[power % 4]);
}

#define TRIPS_OF(radix) ((ITEMS / radix + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE)
#define FOR_EACH_BUTTERFLY(radix, body)                         \
  UNROLLED(trip, 0, TRIPS_OF(radix)) {                          \
    const uint butterfly = THREAD + trip * WORKGROUP_SIZE;      \
    const uint own = butterfly % (RADIX / radix);               \
    const uint job_start = butterfly / (RADIX / radix) * RADIX; \
    if (butterfly < ITEMS / radix) body                         \
  }

#define RUN_STEP(radix, done)                                                        \
  if (radix > 1) {                                                                   \
    Complex held[TRIPS_OF(radix)][radix];                                            \
    FOR_EACH_BUTTERFLY(radix, {                                                      \
      const Powers powers = powers_of_turn(own % (done), (done) * radix);            \
      UNROLLED(term, 0, radix) {                                                     \
        const Complex value = VALUE_PAST(job_start + own, term * (RADIX / radix));   \
        held[trip][term] =                                                           \
            term == 0 || (done) == 1 ? value : times(value, power_of(powers, term)); \
      }                                                                              \
      transform(held[trip]);                                                         \
    })                                                                               \
    barrier();                                                                       \
    FOR_EACH_BUTTERFLY(radix, {                                                      \
      const uint first = job_start + own / (done) * (done) * radix + own % (done);   \
      UNROLLED(term, 0, radix) VALUE_PAST(first, term * (done)) = held[trip][term];  \
    })                                                                               \
    barrier();                                                                       \
  }

void run_steps() {
  barrier();
  RUN_STEP(STEP_0, 1)
  RUN_STEP(STEP_1, STEP_0)
  RUN_STEP(STEP_2, STEP_0 * STEP_1)
  RUN_STEP(STEP_3, STEP_0 * STEP_1 * STEP_2)
  RUN_STEP(STEP_4, RADIX / (STEP_4 * STEP_5 * STEP_6 * STEP_7))
  RUN_STEP(STEP_5, RADIX / (STEP_5 * STEP_6 * STEP_7))
  RUN_STEP(STEP_6, RADIX / (STEP_6 * STEP_7))
  RUN_STEP(STEP_7, RADIX / STEP_7)
}
