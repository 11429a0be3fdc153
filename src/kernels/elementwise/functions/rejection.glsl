// Samplers that draw until they accept, for floats. Each element has whole blocks of its own.

#include "kernels/elementwise/functions/random.glsl"
// After the file that defines `Float`.
#include "kernels/glsl/maths_gamma.glsl"

// Each round accepts two in three or more, so only a NaN parameter uses them all.
#define MOST_ROUNDS 64

// Two new numbers in (0, 1), from the bits of the block index that no tensor's position reaches.
void draw_pair(out Value first, out Value second) {
  random_index += 1ul << 48;
  random_block = block_at(random_index);
  first = open_interval(draw_at(0));
  second = open_interval(draw_at(2));
}

// Marsaglia and Tsang (2000). A shape below 1 is drawn as one more, and then scaled down.
Value map_gamma(Value shape, Value smallest) {
  const Value mode = shape + (shape < 1 ? 2 : -1) / Value(3);
  const Value spread = precise_rsqrt(9 * mode);
  Value first;
  Value second;
  for (int round = 0; round < MOST_ROUNDS; ++round) {
    draw_pair(first, second);
    const Value normal = sqrt(-2 * precise_log(first)) * sine_of_half_turns(2 * second, 0);
    const Value root = 1 + spread * normal;
    const Value cube = root * root * root;
    draw_pair(first, second);
    if (cube > 0 &&
        precise_log(first) < 0.5 * normal * normal - mode * ratio_deviance(Value(1), cube)) {
      return max(mode * cube * (shape < 1 ? precise_pow(second, 1 / shape) : 1), smallest);
    }
  }
  return FLOAT_NAN;
}

Value log_poisson_mass(Value count, Value rate) {
  return count == 0 ? -rate : log_gamma_weight(count, rate) - precise_log(count);
}

// Walks up from zero, where the mass is `mass`. The next mass is the last times
// (growth - count * shrinkage) / (count + 1).
Value count_by_inversion(Value mass, Value growth, Value shrinkage) {
  Value rest = uniform_value();
  Value count = 0;
  // Rounding may leave a little that no mass covers.
  for (; rest >= mass && mass > BY_WIDTH(1e-9, 1e-19); ++count) {
    rest -= mass;
    mass *= (growth - count * shrinkage) / (count + 1);
  }
  return count;
}

// This and the binomial use Hörmann's transformed rejection (1993), with his constants.
Value map_poisson(Value rate) {
  if (!(rate >= 0)) report_fault(FAULT_PROBABILITY, 0, 0);
  if (!(rate >= 10)) return count_by_inversion(precise_exp(-rate), rate, Value(0));
  const Value b = 0.931 + 2.53 * sqrt(rate);
  const Value a = -0.059 + 0.02483 * b;
  Value u;
  Value v;
  for (int round = 0; round < MOST_ROUNDS; ++round) {
    draw_pair(u, v);
    const Value margin = min(u, 1 - u);
    const Value count = floor((2 * a / margin + b) * (u - 0.5) + 0.43 + rate);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return count;
    const Value height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    if (count >= 0 && precise_log(height) <= log_poisson_mass(count, rate)) return count;
  }
  return rate;
}

// Up to a constant.
Value log_binomial_mass(Value count, Value trials, Value mean) {
  return log_poisson_mass(count, mean) + log_poisson_mass(trials - count, trials - mean);
}

// For a chance of at most one half.
Value successes(Value trials, Value chance) {
  const Value mean = trials * chance;
  if (mean < 10) {
    const Value odds = chance / (1 - chance);
    const Value none = precise_exp(trials * precise_log1p(-chance));
    return min(count_by_inversion(none, trials * odds, odds), trials);
  }
  const Value deviation = sqrt(mean * (1 - chance));
  const Value b = 1.15 + 2.53 * deviation;
  const Value a = -0.0873 + 0.0248 * b + 0.01 * chance;
  const Value peak = log_binomial_mass(floor(mean + chance), trials, mean);
  Value u;
  Value v;
  for (int round = 0; round < MOST_ROUNDS; ++round) {
    draw_pair(u, v);
    const Value margin = min(u, 1 - u);
    const Value count = floor((2 * a / margin + b) * (u - 0.5) + 0.5 + mean);
    if (count < 0 || count > trials) continue;
    if (margin >= 0.07 && v <= 0.92 - 4.2 / b) return count;
    const Value height = v * (2.83 + 5.1 / b) * deviation / (a / (margin * margin) + b);
    if (precise_log(height) <= log_binomial_mass(count, trials, mean) - peak) return count;
  }
  return FLOAT_NAN;
}

Value map_binomial(Value trials, Value chance) {
  if (trials <= 0 || chance <= 0) return 0;
  if (chance >= 1) return trials;
  const Value rarer = successes(trials, chance > 0.5 ? 1 - chance : chance);
  return chance > 0.5 ? trials - rarer : rarer;
}
