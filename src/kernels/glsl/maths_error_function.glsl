// The error function and its relatives, for the type `Float`. The polynomials are Chebyshev fits.
//
// With SHORT_RESULTS, only the precision of a 16-bit float is kept.

#include "kernels/glsl/maths.glsl"

#define HALF_ROOT_PI Float(0.88622692545275801365lf)
#define ROOT_HALF Float(0.70710678118654752440lf)

// e^(x^2) erfc(x), for a finite x >= 0.
Float scaled_erfc(Float x) {
#if SHORT_RESULTS
  const Float inverse = rough_reciprocal(x + 3);
#else
  const Float inverse = quick_reciprocal(x + 3);
#endif
  const Float v = (3 - x) * inverse;
#if IS_DOUBLE
  Float sum = 1.8102815683637526e-10lf;
  sum = HORNER(v, 8.68917229673563e-9lf, -1.0795037278510775e-9lf, -8.102668624003257e-10lf, sum);
  sum = HORNER(v, 4.565470037225715e-8lf, -5.117094154651631e-8lf, -7.153751145495182e-10lf, sum);
  sum = HORNER(v, -9.988024518234282e-7lf, -4.0756884426822985e-7lf, 2.338373598043518e-7lf, sum);
  sum = HORNER(v, -1.747047597754263e-5lf, 4.749019807941394e-6lf, 2.7651479916016476e-6lf, sum);
  sum = HORNER(v, 2.767778132333872e-4lf, 1.0756146675383789e-4lf, -3.03980483596444e-5lf, sum);
  sum = HORNER(v, -1.2124166273809992e-3lf, -3.0340619959404215e-3lf, -5.48309689252168e-4lf, sum);
  sum = HORNER(v, 0.3104672619005836lf, 0.11952776128729657lf, 0.026827234624041664lf, sum);
  sum = HORNER(v, 1.0740069070883398lf, 0.8833944531698834lf, 0.5902283571041017lf, sum);
#elif SHORT_RESULTS
  Float sum = HORNER(v, 0.312773573, 0.119880225, 0.0220597315, -0.00197273223);
  sum = HORNER(v, 1.07400691, 0.883109337, 0.590185423, sum);
#else
  Float sum = HORNER(v, 0.000264914464, 9.98921793e-5, -1.96309519e-5, -1.06863215e-5);
  sum = HORNER(v, -0.00121366209, -0.00302735509, -0.000543925893, sum);
  sum = HORNER(v, 0.310467495, 0.119527915, 0.0268253395, sum);
  sum = HORNER(v, 1.07400691, 0.883394445, 0.590228352, sum);
#endif
  return sum * inverse;
}

// For |x| <= 1.
Float erf_series(Float x) {
  const Float v = x * x;
#if IS_DOUBLE
  Float sum = 5.957176147748911e-11lf;
  sum = HORNER(v, -1.6350312701054695e-7lf, 1.4659775274047436e-8lf, -1.137284885679167e-9lf, sum);
  sum = HORNER(v, 1.205533111164271e-4lf, -1.4925595266831182e-5lf, 1.6461000484121368e-6lf, sum);
  sum = HORNER(v, -0.026866170645076792lf, 5.2239776248180145e-3lf, -8.54832698083379e-4lf, sum);
  sum = HORNER(v, 0.1283791670955126lf, -0.3761263890318375lf, 0.11283791670954879lf, sum);
#else
  Float sum = HORNER(v, -0.026854212, 0.00518908742, -0.000801686429, 7.87587506e-5);
  sum = HORNER(v, 0.128379166, -0.376126267, 0.112835947, sum);
#endif
  return fma(x, sum, x);
}

// e^(factor x^2) for a factor of 1 or -1, without the error of rounding the square.
Float exp_of_square(Float x, Float factor) {
  const Float high = high_half(x);
  return exp_of_sum(factor * high * high, factor * (x - high) * (x + high));
}

// erfc(|x|), in which NaN gives zero.
Float erfc_of_magnitude(Float x) {
  const Float bounded = abs(x) < 30 ? abs(x) : 30;
  return exp_of_square(bounded, Float(-1)) * scaled_erfc(bounded);
}

Float precise_erf(Float x) {
  const Float bounded = min(abs(x), 10);
  if (abs(x) > 1) return copy_sign(1 - precise_exp(-bounded * bounded) * scaled_erfc(bounded), x);
  return erf_series(x);
}

Float precise_erfc(Float x) {
  if (abs(x) > 0.5) return x > 0 ? erfc_of_magnitude(x) : 2 - erfc_of_magnitude(x);
  return 1 - erf_series(x);
}

Float precise_erfcx(Float x) {
  if (x > 1e18) return 0.5 / HALF_ROOT_PI / x;
  const Float tail = scaled_erfc(min(abs(x), 1e18));
  return x >= 0 ? tail : 2 * exp_of_square(x, Float(1)) - tail;
}

// The x >= 0 at which erf is `area` and erfc is `tail`. Each is used where it is the more precise.
Float inverse_error_function(Float area, Float tail) {
  if (!(tail > 0)) return tail == 0 ? FLOAT_INFINITY : FLOAT_NAN;
#if !IS_DOUBLE
  // All but the far tail is nearly linear in this.
  const Float v = -2.5 - precise_log(tail * (1 + area));
  if (v < 2.5) {
    Float sum = HORNER(v, -3.46398527e-6, 4.68131347e-7, 2.33359673e-8, -8.93192593e-9);
    sum = HORNER(v, -0.00125272639, 0.000218349386, -4.97241969e-6, sum);
    return area * HORNER(v, 1.50140936, 0.246640279, -0.00417739288, sum);
  }
#endif
  const bool is_central = IS_DOUBLE && area < 0.75;
  const Float log_tail = precise_log(tail);
  // Winitzki's approximation starts Newton's method within 0.3%.
  const Float log_product = log_tail + precise_log(1 + area);
  const Float middle = 4.3307 + 0.5 * log_product;
  Float x = area < 0.25 ? HALF_ROOT_PI * area * (1 + 0.27 * area * area)
                        : sqrt(sqrt(middle * middle - log_product * 6.8027) - middle);
  for (int round = 0; round < BY_WIDTH(2, 4); ++round) {
    if (is_central) {
      x -= (erf_series(x) - area) * HALF_ROOT_PI * precise_exp(x * x);
    } else {
      const Float scaled = scaled_erfc(x);
      x += (precise_log(scaled) - x * x - log_tail) * HALF_ROOT_PI * scaled;
    }
  }
  return x;
}
