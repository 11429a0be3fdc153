// Merges the results of attention over several spans of the keys. A workgroup takes one query.

#include "kernels/attention/tensors.glsl"

struct Parameters {
  Tensor result;
  uint64_t log_sums;
  uint64_t sums;        // Dense (span, query, feature).
  uint64_t statistics;  // Dense (span, query, 2).
  Divisor queries;
  Divisor heads;
  Index all_queries;
  int spans;
  int features;
};
#include "gpu/compiler/parameters.glsl"

#define ROWS 1
#define PARTS (WORKGROUP_SIZE / QUADS)
#include "kernels/attention/merging.glsl"

void main() {
  const uint quad = gl_LocalInvocationIndex % QUADS;
  const uint part = gl_LocalInvocationIndex / QUADS;
  const bool exists = quad * 4 < parameters.features;
  Index position = Index(group_index());
  vec2 statistics = vec2(-kLargestFloat, 0);
  vec4 sums = vec4(0);
  for (Index span = Index(part); exists && span < parameters.spans; span += PARTS) {
    const Index number = span * parameters.all_queries + position;
    add_part(statistics, sums,
             uintBitsToFloat(LOAD_VECTOR(f32, 2, parameters.statistics, 2 * number).xy),
             uintBitsToFloat(LOAD_VECTOR(f32, 4, parameters.sums,
                                         number * parameters.features + Index(quad * 4))));
  }
  if (quad == 0) part_statistics[part][0] = statistics;
  part_sums[part][0][quad] = sums;
  barrier();
  if (part != 0 || !exists) return;
  sums = merge_parts(0, quad, statistics);
  const int query = int(peel(position, parameters.queries));
  const uint head = uint(peel(position, parameters.heads));
  finish_query(parameters.result, offset_of(parameters.result, uint(position), head, query), quad,
               sums, parameters.log_sums, Index(group_index()), statistics);
}

#include "kernels/fusion/epilogue.glsl"
