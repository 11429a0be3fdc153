// The window engine: each element of the target combines the source's elements at the product of
// each axis's taps. Backward passes gather in the same way, so they repeat bit for bit.
//
// A thread takes VECTOR_WIDTH channels at one position, so the taps are worked out once for all of
// them. With PACKED those channels are neighbours in memory; otherwise neighbouring threads are.
// Where windows are wide and far apart, a TEAM of threads shares each row of taps.
//
// A kernel declares `struct Rule`, includes operands.glsl, defines these, and includes this file:
//
//   Taps taps_of(const int axis, Index coordinate)
//   Tap tap_at(const int axis, Taps taps, Index number)
//   Index divisor_of(Taps taps[AXES])   with DIVIDES: what the sum is divided by
//   FIXED_TAPS                          optionally, the count of every Taps
//   INTERPOLATES                        optionally, that bytes are summed as reals and rounded
//
// COMBINE is COPY (of a single tap), SUM (weighted), MAXIMUM (which with HAS_INDICES also stores
// its place in the plane) or ROUTE (the sum of the taps whose index names this position).

#if COMBINE == SUM && defined(INTERPOLATES)
#define Value Real
#else
#define Value VALUE_TYPE(ELEMENT)
#endif

Taps taps[AXES];
Value results[VECTOR_WIDTH];
Index winners[VECTOR_WIDTH];
Index own_place;
Index plane_size;
int member;

#define VECTOR_WIDTH_OF(T) (PACKED == 1 ? min(VECTOR_WIDTH, WIDEST_VECTOR(T)) : 1)
#define COMPONENT_OFFSET(operand, offset, component) \
  ((offset) + (component) * (PACKED == 1 ? Index(1) : parameters.channel_strides[operand]))

#define LOAD_COMPONENTS(T, To, operand, offset, values)                                   \
  [[unroll]] for (int first = 0; first < VECTOR_WIDTH; first += VECTOR_WIDTH_OF(T)) {     \
    const uvec4 words = LOAD_VECTOR(T, VECTOR_WIDTH_OF(T), parameters.addresses[operand], \
                                    COMPONENT_OFFSET(operand, offset, first));            \
    [[unroll]] for (int component = 0; component < VECTOR_WIDTH_OF(T); ++component) {     \
      values[first + component] = To(COMPONENT(T, words, component));                     \
    }                                                                                     \
  }

#define STORE_COMPONENTS(T, operand, offset, values)                                  \
  [[unroll]] for (int first = 0; first < VECTOR_WIDTH; first += VECTOR_WIDTH_OF(T)) { \
    uvec4 words = uvec4(0);                                                           \
    [[unroll]] for (int component = 0; component < VECTOR_WIDTH_OF(T); ++component) { \
      SET_COMPONENT(T, words, component, values[first + component]);                  \
    }                                                                                 \
    STORE_VECTOR(T, VECTOR_WIDTH_OF(T), parameters.addresses[operand],                \
                 COMPONENT_OFFSET(operand, offset, first), words);                    \
  }

// A tap over the axes so far.
struct Visit {
  Index source_offset;
  Index indices_offset;
  Index place;
  Real weight;
};

Visit advance(Visit outer, const int axis, Tap tap) {
  return Visit(outer.source_offset + tap.source * parameters.strides[axis][SOURCE],
               outer.indices_offset + tap.source * parameters.strides[axis][INDICES],
               outer.place * source_size(axis) + tap.source, outer.weight * tap.weight);
}

void combine(Visit visit) {
  Value values[VECTOR_WIDTH];
  LOAD_COMPONENTS(ELEMENT, Value, SOURCE, visit.source_offset, values)
#if COMBINE == ROUTE
  int64_t places[VECTOR_WIDTH];
  LOAD_COMPONENTS(i64, int64_t, INDICES, visit.indices_offset, places)
#endif
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
#if COMBINE == COPY
    results[component] = values[component];
#elif COMBINE == SUM
    results[component] += Value(visit.weight) * values[component];
#elif COMBINE == ROUTE
    results[component] += places[component] == own_place ? values[component] : Value(0);
    if (uint64_t(places[component]) >= uint64_t(plane_size)) {
      report_fault(FAULT_INDEX, places[component], plane_size);
    }
#else
    const bool wins = any(bvec2(values[component] > results[component], is_nan(values[component])));
    results[component] = wins ? values[component] : results[component];
    winners[component] = wins ? visit.place : winners[component];
#endif
  }
}

#ifdef FIXED_TAPS
#define FOR_EACH_TAP(axis) [[unroll]] for (int number = 0; number < FIXED_TAPS; ++number)
#else
#define FOR_EACH_TAP(axis)                                                      \
  for (Index number = axis == AXES - 1 ? member : 0; number < taps[axis].count; \
       number += axis == AXES - 1 ? TEAM : 1)
#endif

#ifdef HAS_GAPS
#define IS_GAP(tap) (tap.source < 0)
#else
#define IS_GAP(tap) false
#endif

#define DEFINE_WALK(name, axis, inner)                         \
  void name(Visit outer) {                                     \
    FOR_EACH_TAP(axis) {                                       \
      const Tap tap = tap_at(axis, taps[axis], Index(number)); \
      if (!IS_GAP(tap)) inner(advance(outer, axis, tap));      \
    }                                                          \
  }

DEFINE_WALK(walk_1, AXES - 1, combine)
#if AXES > 1
DEFINE_WALK(walk_2, AXES - 2, walk_1)
#endif
#if AXES > 2
DEFINE_WALK(walk_3, AXES - 3, walk_2)
#endif

Value starting_value() {
#if COMBINE != MAXIMUM
  return Value(0);
#elif IS_FLOAT(ELEMENT)
  return Value(uintBitsToFloat(0xff800000u));
#else
  return Value(int64_t(-1) << 8 * SIZE(ELEMENT) - 1);
#endif
}

// Leaves the whole team's results in each member. The first of equal maxima wins, or the last NaN.
void join_team() {
  [[unroll]] for (uint gap = 1; gap < TEAM; gap *= 2) {
    [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
      const Value other = subgroupShuffleXor(results[component], gap);
#if COMBINE == MAXIMUM
      const Index place = subgroupShuffleXor(winners[component], gap);
      const bool wins = is_nan(results[component])    ? is_nan(other) && place > winners[component]
                        : other == results[component] ? place < winners[component]
                                                      : is_nan(other) || other > results[component];
      results[component] = wins ? other : results[component];
      winners[component] = wins ? place : winners[component];
#else
      results[component] += other;
#endif
    }
  }
}

Value finish(Value result) {
#if defined(DIVIDES) && IS_FLOAT(ELEMENT)
  return precise_divide(result, Value(divisor_of(taps)));
#elif defined(DIVIDES)
  return result / Value(divisor_of(taps));
#elif COMBINE == SUM && defined(INTERPOLATES) && IS_SAME(ELEMENT, u8)
  return clamp(floor(result + 0.5), 0.0, 255.0);
#else
  return result;
#endif
}

void main() {
  const uint thread =
      TEAM > 1 ? gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID : gl_LocalInvocationIndex;
  member = int(thread % TEAM);
  Index position = Index(group_index()) * (WORKGROUP_SIZE / TEAM) + Index(thread / TEAM);
  if (position >= parameters.teams) return;
  Index group = peel(position, parameters.inner_groups);
  [[unroll]] for (int axis = AXES - 1; axis >= 0; --axis) {
    taps[axis] = taps_of(axis, peel(position, parameters.target_sizes[axis]));
  }
  group += peel(position, parameters.outer_groups);

  Index offsets[3];
  [[unroll]] for (int operand = 0; operand < 3; ++operand) {
    offsets[operand] = position * parameters.batch_strides[operand] +
                       group * VECTOR_WIDTH * parameters.channel_strides[operand];
  }
  const Visit start = Visit(offsets[SOURCE], offsets[INDICES], Index(0), Real(1));
  Index first_place = 0;
  own_place = 0;
  plane_size = 1;
  [[unroll]] for (int axis = 0; axis < AXES; ++axis) {
    offsets[TARGET] += taps[axis].coordinate * parameters.strides[axis][TARGET];
    offsets[INDICES] += taps[axis].coordinate * parameters.strides[axis][INDICES];
    own_place = own_place * target_size(axis) + taps[axis].coordinate;
    plane_size *= target_size(axis);
    first_place = first_place * source_size(axis) + taps[axis].first;
  }
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
    results[component] = starting_value();
    winners[component] = first_place;
  }

  PASTE(walk_, AXES)(start);
  join_team();
  if (member != 0) return;

  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component)
    results[component] = finish(results[component]);
  STORE_COMPONENTS(ELEMENT, TARGET, offsets[TARGET], results)
#if COMBINE == MAXIMUM && HAS_INDICES
  STORE_COMPONENTS(i64, INDICES, offsets[INDICES], winners)
#endif
}
