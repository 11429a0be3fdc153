// Pools the rows that each bag's tokens name. A thread takes VECTOR_WIDTH columns of one bag. For
// sums of narrow rows, a TEAM of neighbours shares the bag's tokens.
//
// With STAGE, a bag of more than `longest` tokens is only listed, for the stages of long_bags.glsl.

#include "kernels/glsl/loops.glsl"
#include "kernels/glsl/maths.glsl"

#define SUM 0
#define MEAN 1
#define MAXIMUM 2

#define LISTS 1
#define PARTS 2
#define TOTALS 3

struct Parameters {
  uint64_t pooled;
  uint64_t owners;
  uint64_t sizes;
  uint64_t winners;
  uint64_t table;
  uint64_t tokens;
  uint64_t starts;
  uint64_t factors;  // Null for none.
  int64_t bags;
  int64_t start_count;  // One more than the bags, if the last is their end.
  int64_t vectors;      // In a row.
  int64_t token_count;
  int64_t rows;
  int64_t row_stride;
  int64_t column_stride;
  int64_t padding_row;
#if STAGE
  uint64_t counts;
  uint64_t list;
  uint64_t sums;
  uint64_t part_sizes;
  uint longest;
  uint most_parts;
  uint most_slots;
  uint groups;
#endif
};
#include "gpu/compiler/parameters.glsl"

#define Real VALUE_TYPE(ELEMENT)

Real results[VECTOR_WIDTH];
int64_t winners[VECTOR_WIDTH];
int64_t size;

void clear() {
  FOR(component, VECTOR_WIDTH) {
    results[component] = 0;
    winners[component] = 0;
  }
  size = 0;
}

void find_bag(int64_t bag, out int64_t start, out int64_t end) {
  start = LOAD(TOKEN, parameters.starts, bag);
  end = parameters.token_count;
  if (bag + 1 < parameters.start_count) end = LOAD(TOKEN, parameters.starts, bag + 1);
  if (start < 0 || start > end || end > parameters.token_count || (bag == 0 && start != 0)) {
    report_fault(FAULT_OFFSETS, start, parameters.token_count);
    end = start;
  }
}

// The loads of TOGETHER tokens are in flight at once.
void add_tokens(int64_t bag, int64_t column, int64_t place, int64_t end, const int step) {
  for (; place < end; place += TOGETHER * step) {
    int64_t rows[TOGETHER];
    Real factors[TOGETHER];
    uvec4 words[TOGETHER];
    FOR(next, TOGETHER) {
      const int64_t own = min(place + next * step, end - 1);
      rows[next] = LOAD(TOKEN, parameters.tokens, own);
      factors[next] = parameters.factors != 0 ? LOAD(ELEMENT, parameters.factors, own) : 1;
    }
    FOR(next, TOGETHER) {
      if (uint64_t(rows[next]) >= uint64_t(parameters.rows)) continue;
      words[next] =
          LOAD_VECTOR(ELEMENT, VECTOR_WIDTH, parameters.table,
                      rows[next] * parameters.row_stride + column * parameters.column_stride);
    }
    FOR(next, TOGETHER) {
      if (place + next * step >= end) break;
      if (column == 0) STORE(TOKEN, parameters.owners, place + next * step, bag);
      if (uint64_t(rows[next]) >= uint64_t(parameters.rows)) {
        report_fault(FAULT_INDEX, rows[next], parameters.rows);
      } else if (rows[next] != parameters.padding_row) {
        FOR(component, VECTOR_WIDTH) {
          const Real value = COMPONENT(ELEMENT, words[next], component);
          if (MODE != MAXIMUM) {
            results[component] += factors[next] * value;
          } else if (size == 0 || value > results[component]) {
            results[component] = value;
            winners[component] = rows[next];
          }
        }
        ++size;
      }
    }
  }
}

void finish(int64_t bag, int64_t column) {
  const int64_t offset = bag * parameters.vectors * VECTOR_WIDTH + column;
  uvec4 words = uvec4(0);
  FOR(component, VECTOR_WIDTH) {
    if (MODE == MEAN) results[component] = precise_divide(results[component], Real(max(size, 1)));
    if (MODE == MAXIMUM) STORE(TOKEN, parameters.winners, offset + component, winners[component]);
    SET_COMPONENT(ELEMENT, words, component, results[component]);
  }
  STORE_VECTOR(ELEMENT, VECTOR_WIDTH, parameters.pooled, offset, words);
  if (column == 0) STORE(TOKEN, parameters.sizes, bag, size);
}

#if STAGE
// Of a bag that has `count` parts, whose sums are stored from `first_slot` on.
struct Part {
  int64_t bag;
  uint first_slot;
  uint16_t number;
  uint16_t count;
};
layout(buffer_reference, scalar, buffer_reference_align = 16) buffer ListedPart { Part part; };
layout(buffer_reference, scalar, buffer_reference_align = 8) buffer Counts {
  uint parts;
  uint slots;
};
ListedPart part_at(uint place) { return ListedPart(parameters.list + uint64_t(place) * 16); }

// The list's order varies from run to run, but no sum's does. Only bad offsets can overfill it.
void list_parts(int64_t bag, int64_t tokens) {
  const uint count = uint(min((tokens + SHORTEST_PART - 1) / SHORTEST_PART, MOST_PARTS));
  const uint first = atomicAdd(Counts(parameters.counts).parts, count);
  const uint slot = count > 1 ? atomicAdd(Counts(parameters.counts).slots, count) : 0;
  const uint usable = count == 1 || slot + count <= parameters.most_slots ? count : 0;
  for (uint number = 0; number < count && first + number < parameters.most_parts; ++number) {
    part_at(first + number).part = Part(bag, slot, uint16_t(number), uint16_t(usable));
  }
}
#endif

#if STAGE > LISTS
#include "kernels/gather/long_bags.glsl"
#else
void main() {
  const uint own = gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID;
  const uint member = own % TEAM;
  const int64_t thread = int64_t(group_index()) * (WORKGROUP_SIZE / TEAM) + own / TEAM;
  const int64_t bag = thread / parameters.vectors;
  const int64_t column = (thread - bag * parameters.vectors) * VECTOR_WIDTH;
  if (bag >= parameters.bags) return;
  int64_t start;
  int64_t end;
  find_bag(bag, start, end);
#if STAGE
  if (end - start > parameters.longest) {
    if (member == 0 && column == 0) list_parts(bag, end - start);
    end = start;
  }
#endif

  clear();
  add_tokens(bag, column, start + member, end, TEAM);
  [[unroll]] for (uint distance = 1; distance < TEAM; distance *= 2) {
    size += subgroupShuffleXor(size, distance);
    FOR(component, VECTOR_WIDTH)
      results[component] += subgroupShuffleXor(results[component], distance);
  }
  if (member == 0) finish(bag, column);
}
#endif
