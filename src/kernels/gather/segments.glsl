// Scatters without atomics and in a fixed order, once the updates have been sorted by their place.
//
// An update is a slice of values. A thread takes VECTOR_WIDTH elements of one update's slice, and
// if that update is the first for its place, it combines all that follow for the same place. So
// that a popular place does not take one step for each update, a pass with SUMMARISES first
// combines each chunk of updates that lies within one place.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"
#include "kernels/gather/combine.glsl"

#define DENSE 0
#define TABLE 1

DECLARE_INDEXER(Updates, UPDATE_RANK, 1)
DECLARE_INDEXER(Slice, SLICE_RANK, 2)

struct Parameters {
  uint64_t dense;
  uint64_t table;
  uint64_t places;  // Sorted, as KEY.
  uint64_t order;   // The update that each came from.
  uint64_t summaries;
  Index threads;
  Index count;
  Index nowhere;  // The place of an update with a bad index.
  Divisor chunk;
  Divisor vectors;  // In a slice.
  Updates updates;
  Slice slice;
};
#include "gpu/compiler/parameters.glsl"

Value results[VECTOR_WIDTH];
Index vector;
Index offsets[2];

Index place_of(Index update) { return Index(LOAD(KEY, parameters.places, update)); }

uvec4 values_of(Index update) {
  Index offset[1];
  locate(parameters.updates, Index(LOAD(i64, parameters.order, update)), offset);
  return LOAD_VECTOR(ELEMENT, VECTOR_WIDTH, parameters.dense, offset[0] + offsets[DENSE]);
}

void begin_with(uvec4 words) {
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component)
    results[component] = COMPONENT(ELEMENT, words, component);
}

void join(uvec4 words) {
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
    results[component] = combine(results[component], COMPONENT(ELEMENT, words, component));
  }
}

int64_t summary_offset(Index chunk, int component) {
  return (int64_t(chunk) * VECTOR_WIDTH + component) * parameters.vectors.value + vector;
}

bool fills_chunk(Index start, Index place) {
  const Index end = start + parameters.chunk.value;
  return end <= parameters.count && place_of(end - 1) == place;
}

void summarise(Index chunk) {
  const Index start = chunk * parameters.chunk.value;
  if (!fills_chunk(start, place_of(start))) return;
  begin_with(values_of(start));
  for (Index step = 1; step < parameters.chunk.value; ++step) join(values_of(start + step));
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
    STORE(SUMMARY, parameters.summaries, summary_offset(chunk, component), results[component]);
  }
}

void apply(Index update) {
  const Index place = place_of(update);
  // Of several replacements the last one stays, and it needs no loop.
  const Index neighbour = ACTION == REPLACE ? update + 1 : update - 1;
  if (place == parameters.nowhere) return;
  if (neighbour >= 0 && neighbour < parameters.count && place_of(neighbour) == place) return;

#if ACTION == REPLACE
  const uvec4 words = values_of(update);
#else
  begin_with(LOAD_VECTOR(ELEMENT, VECTOR_WIDTH, parameters.table, place + offsets[TABLE]));
  do {
    Index chunk = update;
    if (peel(chunk, parameters.chunk) == 0 && fills_chunk(update, place)) {
      [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
        const Value summary = LOAD(SUMMARY, parameters.summaries, summary_offset(chunk, component));
        results[component] = combine(results[component], summary);
      }
      update += parameters.chunk.value;
    } else {
      join(values_of(update++));
    }
  } while (update < parameters.count && place_of(update) == place);
  uvec4 words = uvec4(0);
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component)
    SET_COMPONENT(ELEMENT, words, component, results[component]);
#endif
  STORE_VECTOR(ELEMENT, VECTOR_WIDTH, parameters.table, place + offsets[TABLE], words);
}

void main() {
  Index position = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (position >= parameters.threads) return;
  vector = peel(position, parameters.vectors);
  locate(parameters.slice, vector * VECTOR_WIDTH, offsets);
#if SUMMARISES
  summarise(position);
#else
  apply(position);
#endif
}
