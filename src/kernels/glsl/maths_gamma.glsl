// The gamma function and its relatives, for the type `Float`.

#include "kernels/glsl/maths_trigonometric.glsl"

#define HALF_LOG_TWO_PI Float(0.91893853320467274178lf)
// From here on the asymptotic series are as precise as a double.
#define ASYMPTOTIC_START 10

// log(gamma(2 + v)) for |v| <= 1/2. The terms are a Chebyshev fit.
Float log_gamma_near_two(Float v) {
#if IS_DOUBLE
  Float sum = -1.32199456661179e-7lf;
  sum = HORNER(v, 9.2005278949681e-7lf, -4.32523934456048e-7lf, 2.78740805211359e-7lf, sum);
  sum = HORNER(v, -9.43871509921153e-6lf, 4.38470440459836e-6lf, -2.04390481070299e-6lf, sum);
  sum = HORNER(v, 9.9457673558195e-5lf, -4.49263133791557e-5lf, 2.05055907558335e-5lf, sum);
  sum = HORNER(v, -0.00119275391184282lf, 0.000509669515411546lf, -0.000223154754005205lf, sum);
  sum = HORNER(v, 0.02058080842778038lf, -0.007385551028672lf, 0.00289051033103427lf, sum);
  sum = HORNER(v, 0.42278433509846713lf, 0.32246703342411326lf, -0.0673523010531981lf, sum);
#else
  Float sum = 0.00011347282;
  sum = HORNER(v, -0.00118586003, 0.000506517143, -0.000253817096, sum);
  sum = HORNER(v, 0.0205807995, -0.00738617416, 0.00289079532, sum);
  sum = HORNER(v, 0.422784335, 0.322467033, -0.0673522815, sum);
#endif
  return v * sum;
}

// What Stirling's formula lacks of log(gamma(x)).
Float stirling_tail(Float x) {
  const Float v = 1 / (x * x);
  const Float sum = HORNER(v, -1 / 1680.0lf, 1 / 1188.0lf, -691 / 360360.0lf, 1 / 156.0lf);
  return HORNER(v, 1 / 12.0lf, -1 / 360.0lf, 1 / 1260.0lf, sum) / x;
}

Float log_gamma_of_positive(Float x) {
  if (x >= ASYMPTOTIC_START) {
    return (x - 0.5) * (precise_log(x) - 1) + (HALF_LOG_TWO_PI - 0.5 + stirling_tail(x));
  }
  const Float whole = floor(x + 0.5);
  const Float near_two = log_gamma_near_two(x - whole);
  Float product = x < 0.5 ? fma(x, x, x) : (x < 1.5 ? x : 1);
  for (Float step = 1; step < whole - 1; ++step) product *= x - step;
  return near_two + (x < 1.5 ? -1 : 1) * precise_log(product);
}

// Of the magnitude, like C's lgamma.
Float log_gamma(Float x) {
  if (is_inf(x)) return FLOAT_INFINITY;
  const Float mirrored = log_gamma_of_positive(abs(x));
  if (!(x < -1e-18)) return mirrored;
  if (x == floor(x)) return FLOAT_INFINITY;
  return -precise_log(abs(x * sine_of_half_turns(x, 0)) / FLOAT_PI) - mirrored;
}

Float digamma(Float x) {
  if (x == 0) return has_sign(x) ? FLOAT_INFINITY : -FLOAT_INFINITY;
  Float sum = 0;
  if (x < 0) {
    if (x == floor(x)) return FLOAT_NAN;
    sum = -FLOAT_PI * sine_of_half_turns(x, 1) / sine_of_half_turns(x, 0);
    x = 1 - x;
  }
  // The sum takes the difference from the value further on, where the series holds.
  for (; x < BY_WIDTH(4, ASYMPTOTIC_START); ++x) sum -= 1 / x;
  const Float v = 1 / (x * x);
  Float series = HORNER(v, -1 / 240.0lf, 1 / 132.0lf, -691 / 32760.0lf, 1 / 12.0lf);
  series = HORNER(v, 1 / 12.0lf, -1 / 120.0lf, 1 / 252.0lf, series);
  return sum + precise_log(x) - 0.5 / x - v * series;
}

Float inverse_power(Float base, Float s) {
  return s == 2 ? precise_divide(Float(1), base * base) : precise_pow(base, -s);
}

// The sum of (q + k)^-s for q > 0, by the formula of Euler and Maclaurin.
Float zeta_of_positive(Float s, Float q) {
  // Bernoulli's numbers over the factorials of their indices.
  const Float terms[] = {Float(1 / 12.0lf),          Float(-1 / 720.0lf),
                         Float(1 / 30240.0lf),       Float(-1 / 1209600.0lf),
                         Float(1 / 47900160.0lf),    Float(-691 / 1307674368000.0lf),
                         Float(1 / 74724249600.0lf), Float(-3617 / 10670622842880000.0lf)};
  const int count = BY_WIDTH(6, 14);
  Float sum = 0;
  for (int k = 0; k < count; ++k) sum += inverse_power(q + k, s);
  const Float end = q + count;
  const Float last = inverse_power(end, s);
  if (last == 0) return sum + precise_pow(end, 1 - s) / (s - 1);
  sum += last * (end / (s - 1) + 0.5);
  const Float inverse = quick_reciprocal(end);
  Float derivative = last * s * inverse;
  [[unroll]] for (int k = 0; k < BY_WIDTH(4, 8); ++k) {
    sum += terms[k] * derivative;
    derivative *= (s + (2 * k + 1)) * (s + (2 * k + 2)) * (inverse * inverse);
  }
  return sum;
}

Float hurwitz_zeta(Float s, Float q) {
  if (!(s > 1)) return s == 1 ? FLOAT_INFINITY : FLOAT_NAN;
  if (!(q <= 0)) return zeta_of_positive(s, q);
  if (q == floor(q)) return FLOAT_INFINITY;
  if (s != floor(s)) return FLOAT_NAN;
  // The terms with a negative base are a stretch of another such sum, however many they are.
  const Float negative = zeta_of_positive(s, ceil(q) - q) - zeta_of_positive(s, 1 - q);
  return zeta_of_positive(s, q - floor(q)) + precise_pow(Float(-1), s) * negative;
}

// x / a - 1 - log(x / a), without its cancellation near x = a.
Float ratio_deviance(Float a, Float x) {
  const Float excess = (x - a) / a;
  const Float s = excess / (2 + excess);
  return abs(excess) < 0.29 ? s * (excess - log_series(s)) : excess - precise_log(x / a);
}

// log(x^a e^-x / gamma(a)), which stays precise where a and x are large.
Float log_gamma_weight(Float a, Float x) {
  if (a < ASYMPTOTIC_START) return a * precise_log(x) - x - log_gamma_of_positive(a);
  return 0.5 * precise_log(a) - HALF_LOG_TWO_PI - stirling_tail(a) - a * ratio_deviance(a, x);
}
