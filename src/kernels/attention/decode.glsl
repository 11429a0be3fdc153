// Flash decoding: attention for a few queries, which takes the time of reading the keys and values
// once.
//
// A workgroup takes ROWS of the queries of all heads that share one key head, and a span of the
// keys. LANES lanes share each key, and load it straight into their registers, in VECTORS vectors
// each. Every such team takes KEYS keys at a time, and runs its own softmax. A key that the mask
// hides is not read. The mask has the dtype MASK, and MASK_ROWS is 1 if it is the same for all
// rows. With SPLIT, the results are the partial ones of merge.glsl.

#include "kernels/attention/tensors.glsl"

struct Parameters {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor result;
#ifdef MASK
  Tensor mask;
#endif
  uint64_t log_sums;
  Divisor row_blocks;
  Divisor key_heads;
  Divisor batches;
  Divisor queries;
  int shared_heads;
  int keys;
  int span;
  int key_features;
  int value_features;
  float scale;
};
#include "gpu/compiler/parameters.glsl"

#define WIDTH WIDEST_VECTOR(ELEMENT)
#define OWN_QUADS (VECTORS * WIDTH / 4)
#define TEAMS (WORKGROUP_SIZE / LANES)
#define PARTS (WORKGROUP_SIZE / SUBGROUP_SIZE)
#define QUADS (LANES * OWN_QUADS)
#define PROLOGUE_WIDTH WIDTH
#include "kernels/attention/merging.glsl"
#include "kernels/fusion/prologue_hook.glsl"

#define MEMBER (gl_SubgroupInvocationID % LANES)
#define OWN_QUAD(words, quad) QUAD_OF(ELEMENT, words[(quad) * 4 / WIDTH], (quad) % (WIDTH / 4))

uint batch;
uint result_batch;
uint key_head;
Index first_row;
vec4 queries[ROWS][OWN_QUADS];
vec4 sums[ROWS][OWN_QUADS];
vec2 statistics[ROWS];

Index row_count() { return parameters.shared_heads * parameters.queries.value; }

// Returns a row's query and gives its head. A row past the end repeats the last.
int find_row(uint row, out uint head) {
  Index position = min(first_row + Index(row), row_count() - 1);
  const int query = int(peel(position, parameters.queries));
  head = key_head * parameters.shared_heads + uint(position);
  return query;
}

Index offset_of_row(Tensor tensor, uint item, uint row) {
  uint head;
  const int query = find_row(row, head);
  return offset_of(tensor, item, head, query);
}

#define LOAD_OWN(words, LOADER, tensor, offset, features, exists)                 \
  FOR(vector, VECTORS) {                                                          \
    const uint feature = (vector * LANES + MEMBER) * WIDTH;                       \
    words[vector] = uvec4(0);                                                     \
    if (exists && feature < features)                                             \
      words[vector] = LOADER(ELEMENT, tensor.address, (offset) + Index(feature)); \
  }
#define LOAD_QUERY(T, base, index) LOAD_VECTOR(T, WIDTH, base, index)

void attend_to(int first, int end) {
  float scores[KEYS][ROWS];
  bool is_seen[KEYS];
  bool sees_any = false;
  FOR(slot, KEYS) {
    const int key = first + slot * TEAMS;
    is_seen[slot] = key < end;
    FOR(row, ROWS) scores[slot][row] = is_seen[slot] ? 0 : -kInfinity;
#ifdef MASK
    bool is_shown = false;
    FOR(row, ROWS) {
      scores[slot][row] =
          row >= MASK_ROWS
              ? scores[slot][0]
              : scores[slot][row] + LOAD(MASK, parameters.mask.address,
                                         offset_of_row(parameters.mask, batch, row) +
                                             min(key, end - 1) * parameters.mask.column_stride);
      is_shown = is_shown || floatBitsToUint(scores[slot][row]) != floatBitsToUint(-kInfinity);
    }
    is_seen[slot] = is_seen[slot] && is_shown;
#endif
    sees_any = sees_any || is_seen[slot];
  }
  if (!subgroupAny(sees_any)) return;

  uvec4 keys[KEYS][VECTORS];
  uvec4 values[KEYS][VECTORS];
  FOR(slot, KEYS) {
    const int key = first + slot * TEAMS;
    LOAD_OWN(keys[slot], LOAD_STREAMED_0, parameters.key,
             offset_of(parameters.key, batch, key_head, key), parameters.key_features,
             is_seen[slot]);
    LOAD_OWN(values[slot], LOAD_STREAMED_1, parameters.value,
             offset_of(parameters.value, batch, key_head, key), parameters.value_features,
             is_seen[slot]);
  }
  FOR(row, ROWS) {
    float reference = statistics[row].x;
    FOR(slot, KEYS) {
      float product = 0;
      FOR(quad, OWN_QUADS) {
        const vec4 key = OWN_QUAD(keys[slot], quad);
        FOR(component, 4) product = fma(queries[row][quad][component], key[component], product);
      }
      FOR(level, SUBGROUP_BITS) {
        if (1 << level < LANES) product += subgroupShuffleXor(product, 1 << level);
      }
      scores[slot][row] += product * parameters.scale;
      reference = max(reference, scores[slot][row]);
    }
    const float shrink = weight_under(reference, statistics[row].x);
    statistics[row] = vec2(reference, statistics[row].y * shrink);
    FOR(quad, OWN_QUADS) sums[row][quad] *= shrink;
    FOR(slot, KEYS) {
      const float weight = weight_under(reference, scores[slot][row]);
      statistics[row].y += weight;
      FOR(quad, OWN_QUADS)
        sums[row][quad] = fma(vec4(weight), OWN_QUAD(values[slot], quad), sums[row][quad]);
    }
  }
}

// Leaves each subgroup's merged results in shared memory.
void stash_part() {
  FOR(row, ROWS) {
    FOR(level, SUBGROUP_BITS) {
      if (1 << level < LANES) continue;
      const vec2 own = statistics[row];
      const vec2 other = subgroupShuffleXor(own, 1 << level);
      FOR(quad, OWN_QUADS) {
        statistics[row] = own;
        add_part(statistics[row], sums[row][quad], other,
                 subgroupShuffleXor(sums[row][quad], 1 << level));
      }
    }
    if (gl_SubgroupInvocationID >= LANES) continue;
    if (MEMBER == 0) part_statistics[gl_SubgroupID][row] = statistics[row];
    const int run = WIDTH / 4;
    FOR(quad, OWN_QUADS)
      part_sums[gl_SubgroupID][row][(quad / run * LANES + MEMBER) * run + quad % run] =
          sums[row][quad];
  }
}

void main() {
  Index position = Index(group_index());
  first_row = peel(position, parameters.row_blocks) * ROWS;
  key_head = uint(peel(position, parameters.key_heads));
  result_batch = uint(position);
  batch = uint(peel(position, parameters.batches));
  const int start = int(position) * parameters.span;
  const int end = min(start + parameters.span, parameters.keys);
  FOR(row, ROWS) {
    uvec4 words[VECTORS];
    const Index offset = offset_of_row(parameters.query, batch, row);
    LOAD_OWN(words, LOAD_QUERY, parameters.query, offset, parameters.key_features, true);
    FOR(quad, OWN_QUADS) {
      queries[row][quad] = OWN_QUAD(words, quad);
      sums[row][quad] = vec4(0);
    }
    statistics[row] = vec2(-kLargestFloat, 0);
  }
  const int team = int((gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID) / LANES);
  [[dont_unroll]] for (int first = start; first < end; first += KEYS * TEAMS)
    attend_to(first + team, end);
  stash_part();
  barrier();

  for (uint place = gl_LocalInvocationIndex; place < ROWS * QUADS; place += WORKGROUP_SIZE) {
    const uint row = place / QUADS;
    const uint quad = place % QUADS;
    if (first_row + Index(row) >= row_count() || quad * 4 >= parameters.value_features) continue;
    vec2 whole;
    const vec4 total = merge_parts(row, quad, whole);
    const Index offset = offset_of_row(parameters.result, result_batch, row);
    const Index number =
        (Index(result_batch) * parameters.key_heads.value + Index(key_head)) * row_count() +
        first_row + Index(row);
#if SPLIT
    store_quad(parameters.result, offset + Index(quad * 4), total);
    if (quad == 0)
      STORE_VECTOR(f32, 2, parameters.log_sums, 2 * number, uvec4(floatBitsToUint(whole), 0, 0));
#else
    finish_query(parameters.result, offset, quad, total, parameters.log_sums, number, whole);
#endif
  }
}

#include "kernels/fusion/prologue.glsl"
// An epilogue comes last.
#include "kernels/fusion/epilogue.glsl"
