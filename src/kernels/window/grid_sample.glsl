// Samples a picture at the points of a grid, with TAPS taps on each of AXES axes: 1 is nearest, 2
// is linear and 4 is cubic. Axes are in the picture's order; a grid lists its coordinates in
// reverse.
//
// A thread takes one point and a run of channels. PASS is one of:
//   SAMPLE         writes the samples.
//   DIFFERENTIATE  reads their gradient, over all channels, and writes the grid's. With ADDS it
//   also
//                  adds the picture's gradient to `spread` atomically, as float32; with LISTS it
//                  stores each tap's place in `spread` and its weight in `weights` instead.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/maths.glsl"

#define SAMPLE 0
#define DIFFERENTIATE 1

#define ZEROS 0
#define BORDER 1
#define REFLECTION 2

#define EDGES 0
#define CORNER_CENTRES 1
#define PIXELS 2

#define PICTURE 0
#define SAMPLES 1
#define GRID 2
#define SPREAD 3

struct Parameters {
  uint64_t addresses[4];
  uint64_t grid_gradient;  // Dense.
  uint64_t weights;
  Index threads;
  Index channels;
  Index run_length;
  Divisor runs;
  Divisor points[AXES];
  Index sizes[AXES];
  Index batch_strides[4];
  Index channel_strides[4];  // For the grid, between the coordinates of a point.
  Index strides[AXES][4];
  int padding;
  int units;
};
#include "gpu/compiler/parameters.glsl"

#define Real VALUE_TYPE(ELEMENT)
#include "kernels/window/cubic.glsl"

#define ALL_TAPS (AXES == 2 ? TAPS * TAPS : TAPS * TAPS * TAPS)

// A coordinate, with its derivative by the grid's.
struct Place {
  Real value;
  Real slope;
};

Place reflected(Place place, Real low, Real span) {
  if (span == 0) return Place(Real(0), Real(0));
  const Real away = abs(place.value - low);
  const Real bounces = floor(precise_divide(away, span));
  const Real rest = fma(-bounces, span, away);
  const bool is_odd = fract(bounces / 2) != 0;
  return Place(low + (is_odd ? span - rest : rest),
               is_odd != place.value < low ? -place.slope : place.slope);
}

Place padded(Place place, Real size) {
  if (parameters.padding == ZEROS) return place;
  if (parameters.padding == REFLECTION) {
    const bool aligns = parameters.units != EDGES;
    place = reflected(place, aligns ? 0 : -0.5, aligns ? size - 1 : size);
  }
  if (is_nan(place.value) || place.value <= 0) return Place(Real(0), Real(0));
  return place.value < size - 1 ? place : Place(size - 1, Real(0));
}

Index sources[AXES][TAPS];  // Negative outside the picture.
Real weights[AXES][TAPS];
Real slopes[AXES][TAPS];

void find_taps(const int axis, Real coordinate) {
  const Real size = Real(parameters.sizes[axis]);
  const bool aligns = parameters.units != EDGES;
  const Real slope = (aligns ? size - 1 : size) / 2;
  Real value = (coordinate + 1) * slope - (aligns ? 0 : 0.5);
  Place place = parameters.units == PIXELS ? Place(coordinate, Real(1)) : Place(value, slope);
  if (TAPS < 4) place = padded(place, size);
  const bool is_lost = !is_finite(place.value);
  if (is_lost) place = Place(Real(-100), Real(0));

  const Real first = TAPS == 1 ? roundEven(place.value) : floor(place.value);
  [[unroll]] for (int tap = 0; tap < TAPS; ++tap) {
    const int step = tap - (TAPS - 1) / 2;
    const Real span = step > 0 ? step - (place.value - first) : (place.value - first) - step;
    const Real towards = step > 0 ? -place.slope : place.slope;
    weights[axis][tap] = TAPS == 1 ? 1 : (TAPS == 2 ? 1 - span : cubic_weight(span, -0.75));
    slopes[axis][tap] = towards * (TAPS == 1 ? 0 : (TAPS == 2 ? -1 : cubic_slope(span, -0.75)));
    // As on the CPU, whose weights in a volume multiply only what lies inside it.
    if (is_lost && TAPS > 1 && AXES == 2) weights[axis][tap] = uintBitsToFloat(0x7fc00000u);
    const Real source = TAPS < 4 ? first + step : padded(Place(first + step, Real(0)), size).value;
    sources[axis][tap] =
        source >= 0 && source < size ? min(Index(source), parameters.sizes[axis] - 1) : Index(-1);
  }
}

// One tap of every axis.
struct Tap {
  bool is_inside;
  Index picture_offset;
  Index spread_offset;
  Real weight;
  Real slopes[AXES];
};

Tap tap_at(int number) {
  Tap tap;
  tap.is_inside = true;
  tap.picture_offset = tap.spread_offset = 0;
  tap.weight = 1;
  [[unroll]] for (int axis = 0; axis < AXES; ++axis)
    tap.slopes[axis] = 1;
  [[unroll]] for (int axis = AXES - 1; axis >= 0; --axis, number /= TAPS) {
    const int own = number % TAPS;
    tap.is_inside = tap.is_inside && sources[axis][own] >= 0;
    tap.picture_offset += sources[axis][own] * parameters.strides[axis][PICTURE];
    tap.spread_offset += sources[axis][own] * parameters.strides[axis][SPREAD];
    tap.weight *= weights[axis][own];
    [[unroll]] for (int along = 0; along < AXES; ++along) {
      tap.slopes[along] *= along == axis ? slopes[axis][own] : weights[axis][own];
    }
  }
  return tap;
}

layout(buffer_reference, scalar, buffer_reference_align = 4) buffer FloatCell { float value; };

void main() {
  const Index thread = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (thread >= parameters.threads) return;
  Index position = thread;
  Index offsets[4] = Index[4](0, 0, 0, 0);
  [[unroll]] for (int axis = AXES - 1; axis >= 0; --axis) {
    const Index coordinate = peel(position, parameters.points[axis]);
    offsets[SAMPLES] += coordinate * parameters.strides[axis][SAMPLES];
    offsets[GRID] += coordinate * parameters.strides[axis][GRID];
  }
  const Index first_channel = peel(position, parameters.runs) * parameters.run_length;
  [[unroll]] for (int operand = 0; operand < 4; ++operand) {
    offsets[operand] += position * parameters.batch_strides[operand];
  }
  [[unroll]] for (int axis = 0; axis < AXES; ++axis) {
    const Index offset = offsets[GRID] + (AXES - 1 - axis) * parameters.channel_strides[GRID];
    find_taps(axis, LOAD(ELEMENT, parameters.addresses[GRID], offset));
  }
  Tap taps[ALL_TAPS];
  Real totals[ALL_TAPS];  // Of each tap's value times the sample's gradient, over the channels.
  [[unroll]] for (int number = 0; number < ALL_TAPS; ++number) {
    taps[number] = tap_at(number);
    totals[number] = 0;
  }

  const Index end = min(first_channel + parameters.run_length, parameters.channels);
  for (Index channel = first_channel; channel < end; ++channel) {
    const Index plane = offsets[PICTURE] + channel * parameters.channel_strides[PICTURE];
    const Index sample_offset = offsets[SAMPLES] + channel * parameters.channel_strides[SAMPLES];
    Real values[ALL_TAPS];
    [[unroll]] for (int number = 0; number < ALL_TAPS; ++number) {
      values[number] = 0;
      if (taps[number].is_inside) {
        values[number] =
            LOAD(ELEMENT, parameters.addresses[PICTURE], plane + taps[number].picture_offset);
      }
    }
#if PASS == SAMPLE
    Real total = 0;
    [[unroll]] for (int number = 0; number < ALL_TAPS; ++number) {
      total += values[number] * taps[number].weight;
    }
    STORE(ELEMENT, parameters.addresses[SAMPLES], sample_offset, total);
#else
    const Real gradient = LOAD(ELEMENT, parameters.addresses[SAMPLES], sample_offset);
    [[unroll]] for (int number = 0; number < ALL_TAPS; ++number) {
      totals[number] += values[number] * gradient;
#if ADDS
      const Index cell = offsets[SPREAD] + channel * parameters.channel_strides[SPREAD] +
                         taps[number].spread_offset;
      if (taps[number].is_inside) {
        atomicAdd(FloatCell(ADDRESS(f32, parameters.addresses[SPREAD], cell)).value,
                  taps[number].weight * gradient);
      }
#endif
    }
#endif
  }

#if PASS == DIFFERENTIATE
  [[unroll]] for (int axis = 0; axis < AXES; ++axis) {
    Real total = 0;
    [[unroll]] for (int number = 0; TAPS > 1 && number < ALL_TAPS; ++number) {
      total += totals[number] * taps[number].slopes[axis];
    }
    STORE(ELEMENT, parameters.grid_gradient, int64_t(thread) * AXES + (AXES - 1 - axis), total);
  }
#endif
#if LISTS
  Index outside = 1;
  [[unroll]] for (int axis = 0; axis < AXES; ++axis)
    outside *= parameters.sizes[axis];
  [[unroll]] for (int number = 0; number < ALL_TAPS; ++number) {
    const int64_t entry = int64_t(thread) * ALL_TAPS + number;
    STORE(i64, parameters.addresses[SPREAD], entry,
          taps[number].is_inside ? taps[number].spread_offset : outside);
    STORE(WEIGHT, parameters.weights, entry, taps[number].weight);
  }
#endif
}
