// Bessel functions of order 0 and 1, and Airy's function, for floats. They are series, recurrences
// and integrals, which serve every precision without tables.

#include "kernels/elementwise/functions/floating.glsl"
// After the file that defines `Float`.
#include "kernels/glsl/maths_trigonometric.glsl"

#define BESSEL_EPSILON BY_WIDTH(3e-8, 6e-17)
#define EULER_GAMMA Value(0.57721566490153286061lf)
// From here on the terms of Hankel's expansions fall below BESSEL_EPSILON before they grow again.
#define HANKEL_START BY_WIDTH(9, 19)

// The sums of the even and the odd terms of Hankel's expansion. With `twist` -1 each alternates.
void hankel_sums(int order, Value x, Value twist, out Value even, out Value odd) {
  Value term = 1;
  even = 1;
  odd = 0;
  for (int k = 1; k < 2 * HANKEL_START && abs(term) > BESSEL_EPSILON; k += 2) {
    term *= (4 * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
    odd += term;
    term *= twist * (4 * order - (2 * k + 1) * (2 * k + 1)) / (8 * (k + 1) * x);
    even += term;
  }
}

// I(|x|), or that times e^-|x|.
Value bessel_i(int order, Value x, bool is_scaled) {
  x = abs(x);
  if (x >= HANKEL_START) {
    Value even;
    Value odd;
    hankel_sums(order, x, Value(1), even, odd);
    const Value scaled = (even - odd) * precise_rsqrt(x) * Value(0.39894228040143267794lf);
    return is_scaled ? scaled : scaled * precise_exp(x);
  }
  Value term = order == 0 ? 1 : 0.5 * x;
  Value sum = term;
  for (int k = 1; term > sum * BESSEL_EPSILON; ++k) {
    term *= quick_quotient(0.25 * x * x, Value(k * (k + order)));
    sum += term;
  }
  return is_scaled ? sum * precise_exp(-x) : sum;
}

// K(x), or that times e^x.
Value bessel_k(int order, Value x, bool is_scaled) {
  if (!(x > 0)) return x == 0 ? FLOAT_INFINITY : FLOAT_NAN;
  Value sum = 0;
  if (x < 1) {
    Value term = 1;
    Value weight = -precise_log(0.5 * x) - EULER_GAMMA;
    for (int k = 1; k < BY_WIDTH(7, 12); ++k) {
      sum += term * (order == 0 ? weight : 1 - 2 * (k - 1) * weight);
      term *= quick_quotient(0.25 * x * x, Value(k * k));
      weight += quick_reciprocal(Value(k));
    }
    if (order == 1) sum /= x;
    return is_scaled ? sum * precise_exp(x) : sum;
  }
  // The trapezoid rule converges exponentially on a Gaussian times a smooth function.
  const Value spacing = BY_WIDTH(0.375, 0.1875);
  const Value slope = order * quick_reciprocal(x);
  for (int node = 0; node < BY_WIDTH(12, 35); ++node) {
    const Value u = node * spacing;
    const Value height = precise_exp(-u * u) * precise_rsqrt(2 * x + u * u);
    sum += (u == 0 ? 1 : 2) * spacing * height * fma(u * u, slope, 1);
  }
  return is_scaled ? sum : sum * precise_exp(-x);
}

// J(x), or with `is_second` Y(x), for x >= 0.
Value cylinder(int order, Value x, bool is_second) {
  if (x >= HANKEL_START) {
    Value even;
    Value odd;
    hankel_sums(order, x, Value(-1), even, odd);
    int quadrant;
    const Value angle = reduce_angle(x, quadrant);
    quadrant -= order + int(is_second);
    const Value sine = sine_in_quadrant(angle, quadrant);
    const Value cosine = sine_in_quadrant(angle, quadrant + 1);
    return (even * (cosine + sine) + odd * (cosine - sine)) * precise_rsqrt(FLOAT_PI * x);
  }
  const Value logarithm = precise_log(0.5 * x) + EULER_GAMMA;
  if (!(x > 1e-9)) {
    if (!is_second) return order == 0 ? 1 - x * x : 0.5 * x;
    return 2 / FLOAT_PI * (order == 0 ? logarithm : -1 / abs(x));
  }
  // Miller's recurrence runs down from a high order, up to a factor that `total` finds. Neumann's
  // series give Y from the same values.
  Value even = 1;
  Value odd = 0;
  Value total = 0;
  Value neumann = 0;
  for (int k = int(0.7 * x) + BY_WIDTH(6, 13); k > 0; --k) {
    const Value lower_odd = quick_quotient(Value(4 * k), x) * even - odd;
    total += 2 * even;
    neumann +=
        (order == 0 ? -2 * even : lower_odd - odd) * quick_reciprocal(Value(k)) * (1 - 2 * (k & 1));
    even = quick_quotient(Value(4 * k - 2), x) * lower_odd - even;
    odd = lower_odd;
    const Value scale = rough_reciprocal(max(abs(even), 1));
    even *= scale;
    odd *= scale;
    total *= scale;
    neumann *= scale;
  }
  total += even;
  const Value first = order == 0 ? even : odd;
  if (!is_second) return first / total;
  return 2 / FLOAT_PI * (logarithm * first - order * even / x + neumann) / total;
}

Value map_i0(Value x) { return bessel_i(0, x, false); }
Value map_i0e(Value x) { return bessel_i(0, x, true); }
Value map_i1(Value x) { return copy_sign(bessel_i(1, x, false), x); }
Value map_i1e(Value x) { return copy_sign(bessel_i(1, x, true), x); }
Value map_k0(Value x) { return bessel_k(0, x, false); }
Value map_k0e(Value x) { return bessel_k(0, x, true); }
Value map_k1(Value x) { return bessel_k(1, x, false); }
Value map_k1e(Value x) { return bessel_k(1, x, true); }
Value map_j0(Value x) { return cylinder(0, abs(x), false); }
Value map_j1(Value x) { return (x < 0 ? -1 : 1) * cylinder(1, abs(x), false); }
Value map_y0(Value x) { return x < 0 ? FLOAT_NAN : cylinder(0, x, true); }
Value map_y1(Value x) { return x < 0 ? FLOAT_NAN : cylinder(1, x, true); }
Value map_spherical_j0(Value x) { return is_inf(x) ? 0 : (abs(x) < 1e-9 ? 1 : precise_sin(x) / x); }

Value map_kaiser_window(Value position, Value middle, Value beta) {
  const Value x = beta * other_leg(precise_divide(position - middle, middle));
  return bessel_i(0, x, true) / bessel_i(0, beta, true) * precise_exp(abs(x) - abs(beta));
}

Value map_airy_ai(Value x) {
  if (!is_finite(x)) return FLOAT_NAN;
  Value sum = 0;
  if (abs(x) < 2) {
    Value even = Value(0.35502805388781723926lf);
    Value odd = Value(-0.25881940379280679841lf) * x;
    for (int k = 3; k < 45; k += 3) {
      sum += even + odd;
      even *= x * x * x / (k * (k - 1));
      odd *= x * x * x / (k * (k + 1));
    }
    return sum;
  }
  // Ai(z) is e^-phase / pi times the integral of e^(-sqrt(z) t^2) cos(t^3 / 3). A negative x takes
  // that along the ray at 60 degrees.
  const Value root = precise_sqrt(abs(x));
  const Value phase = 2 * abs(x) * root / 3;
  const Value spacing = 0.1875;
  const Value stretch = precise_rsqrt(root);
  for (Value u = 0; u < BY_WIDTH(4.5, 7); u += spacing) {
    const Value t = u * stretch;
    Value height = precise_exp(x > 0 ? -u * u : Value(-0.86602540378443864676lf) * u * u);
    if (x < 0) height *= 2 * precise_cos(FLOAT_PI / 3 - 0.5 * u * u - phase);
    sum += (u == 0 ? 0.5 : 1) * height * precise_cos(t * t * t / 3);
  }
  return sum * spacing * stretch / FLOAT_PI * (x > 0 ? precise_exp(-phase) : 1);
}
