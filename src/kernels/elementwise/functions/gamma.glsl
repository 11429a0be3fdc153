// The gamma function and its relatives, for floats.

#include "kernels/elementwise/functions/floating.glsl"
// After the file that defines `Float`.
#include "kernels/glsl/maths_error_function.glsl"
#include "kernels/glsl/maths_gamma.glsl"

#define EPSILON BY_WIDTH(6e-8, 1.2e-16)

Value map_lgamma(Value x) { return log_gamma(x); }
Value map_digamma(Value x) { return digamma(x); }
Value map_zeta(Value s, Value q) { return hurwitz_zeta(s, q); }
Value map_polygamma(Value x, Value s, Value factor) { return factor * hurwitz_zeta(s, x); }

// Two terms of Temme's expansion, for a shape so large that a series would take too long.
Value large_incomplete_gamma(Value a, Value x, bool is_upper) {
  const Value excess = (x - a) / a;
  const Value deviance = ratio_deviance(a, x);
  const Value eta = copy_sign(precise_sqrt(2 * deviance), excess);
  Value first = 1 / excess - 1 / eta;
  Value second = 1 / (eta * eta * eta) - ((1 / excess + 1) / excess + 1 / 12.0) / excess;
  if (abs(eta) < 0.3) {
    first = HORNER(eta, 1 / 864.0lf, 1 / 2835.0lf, -139 / 777600.0lf, 1 / 25515.0lf);
    first = HORNER(eta, -1 / 3.0lf, 1 / 12.0lf, -2 / 135.0lf, first);
    second = HORNER(eta, -1 / 540.0lf, -1 / 288.0lf, 1 / 378.0lf, -77 / 77760.0lf);
  }
  const Value rest = precise_exp(-a * deviance - HALF_LOG_TWO_PI) * (first + second / a);
  const Value side = is_upper ? 1 : -1;
  return 0.5 * precise_erfc(side * eta * precise_sqrt(0.5 * a)) + side * rest * precise_rsqrt(a);
}

// The share of gamma(a)'s integral that lies below x, or above it.
Value incomplete_gamma(Value a, Value x, bool is_upper) {
  if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || is_inf(a)))) return FLOAT_NAN;
  if (a == 0 || is_inf(x)) return Value(!is_upper);
  if (x == 0 || is_inf(a)) return Value(is_upper);
  if (a > BY_WIDTH(100, 1e5)) return large_incomplete_gamma(a, x, is_upper);

  const int most_terms = BY_WIDTH(200, 4000);
  const Value weight = precise_exp(log_gamma_weight(a, x));
  if (x < a + 1) {
    Value term = 1;
    Value sum = 1;
    for (int k = 1; k < most_terms && term > sum * EPSILON; ++k) {
      term *= x / (a + k);
      sum += term;
    }
    const Value lower = min(weight * sum / a, 1);
    return is_upper ? 1 - lower : lower;
  }
  // Legendre's continued fraction, summed as the differences between its convergents.
  Value ratio = 1 / (x + 1 - a);
  Value change = ratio;
  Value sum = ratio;
  for (int k = 1; k < most_terms && abs(change) > sum * EPSILON; ++k) {
    const Value product = k * (k - a) * ratio;
    ratio = 1 / (x + (2 * k + 1) - a - product);
    change *= product * ratio;
    sum += change;
  }
  return is_upper ? weight * sum : 1 - weight * sum;
}

Value map_igamma(Value a, Value x) { return incomplete_gamma(a, x, false); }
Value map_igammac(Value a, Value x) { return incomplete_gamma(a, x, true); }

// How a sample x of a gamma or beta distribution moves with the first shape, at a fixed quantile.
// That is the integral of the score over one tail, divided by the density at x. It is taken over
// the logarithm or logit, with nodes that thin out exponentially. A gamma distribution has no
// `beta`, and its `side` and that of a beta distribution lead away from the mode.
Value tail_score(Value x, Value alpha, Value beta, Value side, Value score) {
  const bool is_gamma = beta < 0;
  const Value pull = is_gamma ? x : (alpha + beta) * x;
  const Value width = 1 / (1 + abs(alpha - pull) + precise_sqrt(is_gamma ? x : pull * (1 - x)));
  const Value spacing = 0.25;
  Value sum = 0;
  Value log_density = 0;
  for (Value node = -3; node < 30 && log_density > -30; node += spacing) {
    const Value decay = precise_exp(-node);
    const Value distance = width * precise_exp(node - decay);
    Value log_ratio = side * distance;
    if (is_gamma) {
      log_density = alpha * log_ratio - x * precise_expm1(min(log_ratio, 80));
    } else {
      const Value gain = -precise_log1p((side > 0 ? 1 - x : x) * precise_expm1(-distance));
      log_ratio = side > 0 ? gain : gain - distance;
      log_density = alpha * log_ratio + beta * (log_ratio - side * distance);
    }
    sum += (score + log_ratio) * precise_exp(log_density) * distance * (1 + decay);
  }
  return side * x * sum * spacing;
}

Value map_gamma_gradient(Value alpha, Value x) {
  if (x == 0) return 0;
  const Value side = x < max(alpha, 1) ? -1 : 1;
  return tail_score(x, alpha, Value(-1), side, precise_log(x) - digamma(alpha));
}

// Divided by 1 - x, as PyTorch expects it.
Value map_dirichlet_gradient(Value x, Value alpha, Value total) {
  if (x == 0) return 0;
  const Value beta = max(total - alpha, 0);
  const Value side = x * max(beta, 1) < (1 - x) * max(alpha, 1) ? -1 : 1;
  return tail_score(x, alpha, beta, side, precise_log(x) - digamma(alpha) + digamma(total));
}
