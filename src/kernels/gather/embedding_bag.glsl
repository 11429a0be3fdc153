// Pools the rows that each bag's tokens name. A thread takes VECTOR_WIDTH columns of one bag. For
// sums of narrow rows, a TEAM of neighbours shares the bag's tokens.

#include "kernels/glsl/maths.glsl"

#define SUM 0
#define MEAN 1
#define MAXIMUM 2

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
};
#include "gpu/compiler/parameters.glsl"

#define Real VALUE_TYPE(ELEMENT)

void main() {
  const uint own = gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID;
  const uint member = own % TEAM;
  const int64_t thread = int64_t(group_index()) * (WORKGROUP_SIZE / TEAM) + own / TEAM;
  const int64_t bag = thread / parameters.vectors;
  const int64_t column = (thread - bag * parameters.vectors) * VECTOR_WIDTH;
  if (bag >= parameters.bags) return;
  const int64_t start = LOAD(TOKEN, parameters.starts, bag);
  int64_t end = parameters.token_count;
  if (bag + 1 < parameters.start_count) end = LOAD(TOKEN, parameters.starts, bag + 1);
  if (start < 0 || start > end || end > parameters.token_count || (bag == 0 && start != 0)) {
    report_fault(FAULT_OFFSETS, start, parameters.token_count);
    end = start;
  }

  Real results[VECTOR_WIDTH];
  int64_t winners[VECTOR_WIDTH];
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
    results[component] = 0;
    winners[component] = 0;
  }
  int64_t size = 0;
  for (int64_t place = start + member; place < end; place += TEAM) {
    if (column == 0) STORE(TOKEN, parameters.owners, place, bag);
    const int64_t row = LOAD(TOKEN, parameters.tokens, place);
    if (row < 0 || row >= parameters.rows) {
      report_fault(FAULT_INDEX, row, parameters.rows);
    } else if (row != parameters.padding_row) {
      const uvec4 words =
          LOAD_VECTOR(ELEMENT, VECTOR_WIDTH, parameters.table,
                      row * parameters.row_stride + column * parameters.column_stride);
      const Real factor = parameters.factors != 0 ? LOAD(ELEMENT, parameters.factors, place) : 1;
      [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
        const Real value = COMPONENT(ELEMENT, words, component);
        if (MODE != MAXIMUM) {
          results[component] += factor * value;
        } else if (size == 0 || value > results[component]) {
          results[component] = value;
          winners[component] = row;
        }
      }
      ++size;
    }
  }

  [[unroll]] for (uint distance = 1; distance < TEAM; distance *= 2) {
    size += subgroupShuffleXor(size, distance);
    [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
      results[component] += subgroupShuffleXor(results[component], distance);
    }
  }
  if (member != 0) return;

  uvec4 words = uvec4(0);
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
    if (MODE == MEAN) results[component] = precise_divide(results[component], Real(max(size, 1)));
    if (MODE == MAXIMUM)
      STORE(TOKEN, parameters.winners, thread * VECTOR_WIDTH + component, winners[component]);
    SET_COMPONENT(ELEMENT, words, component, results[component]);
  }
  STORE_VECTOR(ELEMENT, VECTOR_WIDTH, parameters.pooled, thread * VECTOR_WIDTH, words);
  if (column == 0) STORE(TOKEN, parameters.sizes, bag, size);
}
