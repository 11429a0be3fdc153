// The stages of embedding_bag.glsl that sum long bags. The first stage has listed their parts.
//
// A workgroup takes LANES vectors of one part at a time, and its threads share the tokens. The sums
// of a bag with several parts are stored, and the last stage adds them up in the same way.

#define SHARERS (WORKGROUP_SIZE / LANES)

shared Real shared_sums[VECTOR_WIDTH][WORKGROUP_SIZE];
shared int64_t shared_sizes[WORKGROUP_SIZE];

uint64_t sum_address(uint slot, int64_t column) {
  return ADDRESS(SUM_TYPE, parameters.sums, slot * parameters.vectors * VECTOR_WIDTH + column);
}

void add_part(uint slot, int64_t column) {
  size += LOAD(i64, parameters.part_sizes, slot);
  FOR(component, VECTOR_WIDTH)
    results[component] += LOAD(SUM_TYPE, sum_address(slot, column), component);
}

// Leaves the total with the first sharer.
void add_sharers() {
  const uint thread = gl_LocalInvocationIndex;
  FOR(level, findMSB(SHARERS)) {
    const uint distance = WORKGROUP_SIZE >> level + 1;
    if (thread < 2 * distance) {
      FOR(component, VECTOR_WIDTH) shared_sums[component][thread] = results[component];
      shared_sizes[thread] = size;
    }
    barrier();
    if (thread < distance) {
      FOR(component, VECTOR_WIDTH) results[component] += shared_sums[component][thread + distance];
      size += shared_sizes[thread + distance];
    }
    barrier();
  }
}

void take_part(Part part, int64_t vector) {
  const int64_t column = min(vector, parameters.vectors - 1) * VECTOR_WIDTH;
  const uint sharer = gl_LocalInvocationIndex / LANES;
  clear();
#if STAGE == PARTS
  int64_t start;
  int64_t end;
  find_bag(part.bag, start, end);
  const int64_t span = (end - start + part.count - 1) / part.count;
  add_tokens(part.bag, column, start + part.number * span + sharer,
             min(start + (part.number + 1) * span, end), SHARERS);
#else
  for (uint number = sharer; number < part.count; number += SHARERS)
    add_part(part.first_slot + number, column);
#endif
  add_sharers();
  if (sharer != 0 || vector >= parameters.vectors) return;
  if (STAGE == TOTALS || part.count == 1) {
    finish(part.bag, column);
    return;
  }
  const uint slot = part.first_slot + part.number;
  FOR(component, VECTOR_WIDTH)
    STORE(SUM_TYPE, sum_address(slot, column), component, results[component]);
  if (column == 0) STORE(i64, parameters.part_sizes, slot, size);
}

void main() {
  const uint tiles = uint((parameters.vectors + LANES - 1) / LANES);
  const int64_t items =
      int64_t(min(Counts(parameters.counts).parts, parameters.most_parts)) * tiles;
  for (int64_t item = group_index(); item < items; item += parameters.groups) {
    const Part part = part_at(uint(item / tiles)).part;
    if (part.count == 0 || (STAGE == TOTALS && (part.count == 1 || part.number != 0))) continue;
    take_part(part, item % tiles * LANES + gl_LocalInvocationIndex % LANES);
  }
}
