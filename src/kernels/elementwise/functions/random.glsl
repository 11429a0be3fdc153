// Samplers that need one draw for each element: 64 bits for integers and doubles, and otherwise 32.

#include "kernels/elementwise/functions/floating.glsl"

#if SIZE(COMMON) == 8
uint64_t draw_at(uint word) { return pack64(word == 0 ? random_block.xy : random_block.zw); }
#else
uint draw_at(uint word) { return random_block[word]; }
#endif

#if IS_FLOAT(COMMON)
#include "kernels/glsl/maths_trigonometric.glsl"

Value uniform_value() { return unit_interval(draw_at(random_word)); }
Value exponential_value() { return -precise_log(open_interval(draw_at(random_word))); }

// Box and Muller's transform, by which two neighbouring elements share two draws.
Value normal_value() {
  const uint first = random_word & ~uint(RANDOM_WORDS);
  const Value radius = sqrt(-2 * precise_log(open_interval(draw_at(first))));
  const Value half_turns = 2 * unit_interval(draw_at(first + RANDOM_WORDS)) - 1;
#if IS_DOUBLE
  return radius * sine_of_half_turns(half_turns, int(random_word != first));
#else
  // GLSL's own are good enough within one turn.
  return radius * (random_word == first ? sin(half_turns * FLOAT_PI) : cos(half_turns * FLOAT_PI));
#endif
}

Value map_uniform(Value low, Value high) {
  const Value value = CONVERT(COMMON, fma(uniform_value(), high - low, low));
  // Rounding may reach the bound that is left out.
  return value == CONVERT(COMMON, high) ? low : value;
}

Value map_normal(Value mean, Value deviation) { return fma(normal_value(), deviation, mean); }
Value map_log_normal(Value mean, Value deviation) {
  return precise_exp(map_normal(mean, deviation));
}
Value map_exponential(Value scale) { return exponential_value() * scale; }
Value map_geometric(Value scale) { return max(ceil(exponential_value() * scale), 1); }

Value map_cauchy(Value median, Value scale) {
  return fma(precise_tan(FLOAT_PI * (open_interval(draw_at(random_word)) - 0.5)), scale, median);
}

bool map_bernoulli(Value probability) {
  if (!(probability >= 0 && probability <= 1)) report_fault(FAULT_PROBABILITY, 0, 0);
  return uniform_value() < probability;
}

#if OUTPUTS == 2
void map_dropout(Value x, Value keep, Value scale, out Value results[OUTPUTS]) {
  results[1] = Value(uniform_value() < keep);
  results[0] = x * results[1] * scale;
}

void map_rrelu(Value x, Value low, Value high, out Value results[OUTPUTS]) {
  results[1] = x <= 0 ? CONVERT(COMMON, fma(uniform_value(), high - low, low)) : 1;
  results[0] = x * results[1];
}
#endif
#else
// A count of zero stands for 2^64.
Value map_integer(Value first, Value count) {
  if (count == 0) return Value(draw_at(random_word));
  // The high half of a 128-bit product, which is far cheaper than a remainder.
  const u64vec2 bits = u64vec2(unpack32(draw_at(random_word)));
  const u64vec2 range = u64vec2(unpack32(uint64_t(count)));
  const uint64_t left = bits.y * range.x + (bits.x * range.x >> 32);
  const uint64_t right = bits.x * range.y + uint(left);
  return first + Value(bits.y * range.y + (left >> 32) + (right >> 32));
}
#endif
