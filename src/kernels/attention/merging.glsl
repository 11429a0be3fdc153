// Merges PARTS partial results for each of ROWS queries, through shared memory.
//
// A partial result has a reference, the total of its weights exp(score − reference), and its
// weighted sum of the values, in QUADS vectors of four features.

#include "kernels/glsl/maths.glsl"

shared vec2 part_statistics[PARTS][ROWS];
shared vec4 part_sums[PARTS][ROWS][QUADS];

float weight_under(float reference, float score) { return exp2((score - reference) * kLog2E); }

void add_part(inout vec2 statistics, inout vec4 sums, vec2 other, vec4 other_sums) {
  const float reference = max(statistics.x, other.x);
  const vec2 shrinks =
      vec2(weight_under(reference, statistics.x), weight_under(reference, other.x));
  statistics = vec2(reference, statistics.y * shrinks.x + other.y * shrinks.y);
  sums = sums * shrinks.x + other_sums * shrinks.y;
}

vec4 merge_parts(uint row, uint quad, out vec2 statistics) {
  statistics = part_statistics[0][row];
  vec4 sums = part_sums[0][row][quad];
  for (uint part = 1; part < PARTS; ++part)
    add_part(statistics, sums, part_statistics[part][row], part_sums[part][row][quad]);
  return sums;
}

// Stores a query's whole result. `number` counts through all queries.
void finish_query(Tensor result, Index offset, uint quad, vec4 sums, uint64_t log_sums,
                  Index number, vec2 statistics) {
  const bool sees_keys = is_nonzero(statistics.y);
  store_quad(result, offset + Index(quad * 4),
             sums * (sees_keys ? quick_reciprocal(statistics.y) : 0));
  if (quad == 0)
    STORE(f32, log_sums, number,
          sees_keys ? log2(statistics.y) * (1 / kLog2E) + statistics.x : NO_LOG_SUM);
}
