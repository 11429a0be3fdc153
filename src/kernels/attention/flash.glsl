// What the flash attention kernels share. Their includer defines TENSORS, its tensors' parameters.
//
// Each subgroup keeps DOWN matrices of rows in its registers, with FEATURES features each: queries,
// or keys for the keys' gradient. The other side's two tensors stream through shared memory in
// blocks of BLOCK positions, which are fetched while the block before is in use, and are multiplied
// STEP columns at a time. MASK, if it is defined, is the dtype of a mask that is added to the
// scores.
//
// Vulkan does not say which elements of a matrix a lane holds, so the kernels find out by loading a
// matrix of places. With SUMS_AS_FACTORS, a result becomes a factor without leaving its lane.

#include "kernels/glsl/matrices.glsl"
#include "kernels/attention/dropout.glsl"
#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

struct Tensor {
  uint64_t address;
  Index batch_stride;
  Index head_stride;
  Index row_stride;
  Index column_stride;
};

struct Parameters {
  TENSORS
#ifdef MASK
  Tensor mask;
#endif
  uint64_t log_sums;
  uint64_t means;
#ifdef MASK
  uint64_t shares;  // What makes each query's weights sum to one. The queries' gradient finds it.
#endif
  uint tiles;
  uint key_heads;
  uint shared_heads;  // Query heads for each key head.
  int queries;
  int keys;
  int key_features;
  int value_features;
  float scale;
  float kept_scale;
  Dropout dropout;
};
#include "gpu/compiler/parameters.glsl"

#define SUBGROUP_ROWS (DOWN * MATRIX_M)
#define TILE_ROWS (SUBGROUPS * SUBGROUP_ROWS)
#define ACROSS (STEP / MATRIX_N)
#define FEATURE_FACTORS (FEATURES / MATRIX_K)
#define FEATURE_SUMS (FEATURES / MATRIX_N)
#define FOR(name, count) [[unroll]] for (int name = 0; name < (count); ++name)
#define FOR_EACH_ELEMENT(name) FOR(name, places.length())

// Shared memory is counted in vectors of 16 bytes. The spare one spreads rows over all banks.
const uint kVectors = FEATURES / 8;
const uint kPitch = kVectors + 1;
const uint kBlockVectors = BLOCK * kPitch;
const uint kPasses = (BLOCK * kVectors + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE;
const uint kSumsPitch = MATRIX_N / 4 + 1;
const float kLog2E = 1.4426950408889634;
const float kInfinity = uintBitsToFloat(0x7f800000u);

// Before the first block, each subgroup's rows pass through the same memory.
shared uvec4 blocks[max(2 * kBlockVectors, SUBGROUPS * MATRIX_M * kPitch)];
// One matrix of sums for each subgroup.
shared uvec4 scratch[SUBGROUPS * MATRIX_M * kSumsPitch];
#if !SUMS_AS_FACTORS
shared uint16_t factor_scratch[SUBGROUPS * MATRIX_M * STEP];
#endif

uint batch;
Sums places;  // Each element holds its own row × MATRIX_N + column.
uvec4 fetched[2][kPasses];

int row_of(int element) { return int(floatBitsToUint(places[element]) % 256 / MATRIX_N); }
int column_of(int element) { return int(floatBitsToUint(places[element]) % MATRIX_N); }
uint scratch_row(uint row) { return (gl_SubgroupID * MATRIX_M + row) * kSumsPitch; }

void find_places() {
  const uint quads = MATRIX_N / 4;
  for (uint quad = gl_SubgroupInvocationID; quad < MATRIX_M * quads; quad += SUBGROUP_SIZE) {
    // The bits of 1.0 keep these from being flushed as subnormals.
    scratch[scratch_row(quad / quads) + quad % quads] = uvec4(0, 1, 2, 3) + quad * 4 + 0x3f800000u;
  }
  subgroupBarrier();
  LOAD_SUMS(places, scratch, scratch_row(0), kSumsPitch, ROW_MAJOR);
  subgroupBarrier();
}

// Gives each element the sum or the largest of its row.
Sums combine_rows(Sums values, const bool is_sum) {
  STORE_SUMS(values, scratch, scratch_row(0), kSumsPitch, ROW_MAJOR);
  subgroupBarrier();
  for (uint row = gl_SubgroupInvocationID; row < MATRIX_M; row += SUBGROUP_SIZE) {
    vec4 four = uintBitsToFloat(scratch[scratch_row(row)]);
    FOR(quad, MATRIX_N / 4 - 1) {
      const vec4 next = uintBitsToFloat(scratch[scratch_row(row) + quad + 1]);
      four = is_sum ? four + next : max(four, next);
    }
    const vec2 two = is_sum ? four.xy + four.zw : max(four.xy, four.zw);
    scratch[scratch_row(row)] = uvec4(floatBitsToUint(is_sum ? two.x + two.y : max(two.x, two.y)));
  }
  subgroupBarrier();
  FOR_EACH_ELEMENT(element)
  values[element] = uintBitsToFloat(scratch[scratch_row(row_of(element))].x);
  subgroupBarrier();
  return values;
}

// Returns the subgroup's first row, and gives the head of the item `batch`. Causal attention makes
// `reversed` tiles the longest, and those start first.
int choose_rows(uint heads, const bool reversed, out uint head) {
  const uint all_heads = group_index() / parameters.tiles;
  uint tile = group_index() - all_heads * parameters.tiles;
  if (reversed) tile = parameters.tiles - 1 - tile;
  batch = all_heads / heads;
  head = all_heads - batch * heads;
  return int(tile * TILE_ROWS + gl_SubgroupID * SUBGROUP_ROWS);
}

// The number of a head's first query among all queries.
Index first_query_of(uint head) {
  return (Index(batch) * Index(parameters.key_heads * parameters.shared_heads) + Index(head)) *
         parameters.queries;
}

Index offset_of(Tensor tensor, uint head, int row) {
  return Index(batch) * tensor.batch_stride + Index(head) * tensor.head_stride +
         row * tensor.row_stride;
}

// Zero beyond the tensor's rows and features.
uvec4 load_vector(Tensor tensor, uint head, int row, int rows, uint vector, int features) {
  uvec4 words = uvec4(0);
  if (row < rows && vector * 8 < features) {
    words =
        LOAD_VECTOR(ELEMENT, 8, tensor.address, offset_of(tensor, head, row) + Index(vector * 8));
  }
  return words;
}

void load_rows(out Left factors[FEATURE_FACTORS], Tensor tensor, uint head, int first_row, int rows,
               int features) {
  const uint strip = gl_SubgroupID * MATRIX_M * kPitch;
  [[unroll]] for (uint first = 0; first < MATRIX_M * kVectors; first += SUBGROUP_SIZE) {
    const uint row = (first + gl_SubgroupInvocationID) / kVectors;
    const uint vector = (first + gl_SubgroupInvocationID) % kVectors;
    if (MATRIX_M * kVectors % SUBGROUP_SIZE == 0 || row < MATRIX_M) {
      blocks[strip + row * kPitch + vector] =
          load_vector(tensor, head, first_row + int(row), rows, vector, features);
    }
  }
  subgroupBarrier();
  FOR(part, FEATURE_FACTORS) {
    LOAD_LEFT(factors[part], blocks, strip + part * (MATRIX_K / 8), kPitch, ROW_MAJOR);
  }
  subgroupBarrier();
}

void store_rows(Sums sums, Tensor tensor, uint head, int first_row, int rows, int part,
                int features) {
  STORE_SUMS(sums, scratch, scratch_row(0), kSumsPitch, ROW_MAJOR);
  subgroupBarrier();
  const uint vectors = MATRIX_N / 8;
  [[unroll]] for (uint first = 0; first < MATRIX_M * vectors; first += SUBGROUP_SIZE) {
    const uint row = (first + gl_SubgroupInvocationID) / vectors;
    const uint vector = (first + gl_SubgroupInvocationID) % vectors;
    const int feature = part * MATRIX_N + int(vector) * 8;
    if (row < MATRIX_M && first_row + int(row) < rows && feature < features) {
      uvec4 words = uvec4(0);
      FOR(half_vector, 2) {
        const vec4 four = uintBitsToFloat(scratch[scratch_row(row) + vector * 2 + half_vector]);
        FOR(component, 4)
          SET_COMPONENT(ELEMENT, words, half_vector * 4 + component, four[component]);
      }
      STORE_VECTOR(ELEMENT, 8, tensor.address,
                   offset_of(tensor, head, first_row + int(row)) + feature, words);
    }
  }
  subgroupBarrier();
}

// Tensor 0 has the keys' features, and tensor 1 the values'.
void fetch_block(Tensor first, Tensor second, uint head, int first_row, int rows) {
  FOR(pass, kPasses) {
    const uint place = gl_LocalInvocationIndex + pass * WORKGROUP_SIZE;
    const int row = first_row + int(place / kVectors);
    const uint vector = place % kVectors;
    fetched[0][pass] = load_vector(first, head, row, rows, vector, parameters.key_features);
    fetched[1][pass] = load_vector(second, head, row, rows, vector, parameters.value_features);
  }
}

// The caller follows this with a barrier.
void stash_block() {
  barrier();
  FOR(pass, kPasses) {
    const uint place = gl_LocalInvocationIndex + pass * WORKGROUP_SIZE;
    if (BLOCK * kVectors % WORKGROUP_SIZE == 0 || place < BLOCK * kVectors) {
      FOR(which, 2) blocks[which * kBlockVectors + place + place / kVectors] = fetched[which][pass];
    }
  }
}

// The products of the subgroup's rows with the rows of a streamed tensor from `first` on.
void multiply_rows(out Sums products[DOWN][ACROSS], Left rows[DOWN][FEATURE_FACTORS],
                   const int which, int first) {
  FOR(down, DOWN)
    FOR(across, ACROSS) products[down][across] = sums_of(0);
  FOR(part, FEATURE_FACTORS)
    FOR(across, ACROSS) {
      const uint start = which * kBlockVectors + (first + across * MATRIX_N) * kPitch;
      Right right;
      LOAD_RIGHT(right, blocks, start + part * (MATRIX_K / 8), kPitch, COLUMN_MAJOR);
      FOR(down, DOWN) {
        products[down][across] = multiply_matrices(rows[down][part], right, products[down][across]);
      }
    }
}

// Adds the rows of a streamed tensor from `first` on, each times its weight.
void add_weighted(inout Sums sums[DOWN][FEATURE_SUMS], Sums weights[DOWN][ACROSS], const int which,
                  int first) {
  Left factors[DOWN][STEP / MATRIX_K];
  FOR(down, DOWN) {
#if SUMS_AS_FACTORS
    FOR(across, ACROSS) {
      factors[down][across] = ZERO_LEFT;
      FOR_EACH_ELEMENT(element) {
        factors[down][across][element] = Element(weights[down][across][element]);
      }
    }
#else
    const uint strip = gl_SubgroupID * MATRIX_M * STEP;
    FOR(across, ACROSS) FOR_EACH_ELEMENT(element) {
        factor_scratch[strip + row_of(element) * STEP + across * MATRIX_N + column_of(element)] =
            uint16_t(PASTE(encode_, ELEMENT)(weights[down][across][element]).x);
      }
    subgroupBarrier();
    FOR(part, STEP / MATRIX_K) {
      LOAD_LEFT(factors[down][part], factor_scratch, strip + part * MATRIX_K, STEP, ROW_MAJOR);
    }
    subgroupBarrier();
#endif
  }
  FOR(part, STEP / MATRIX_K)
    FOR(across, FEATURE_SUMS) {
      const uint start = which * kBlockVectors + (first + part * MATRIX_K) * kPitch;
      Right right;
      LOAD_RIGHT(right, blocks, start + across * (MATRIX_N / 8), kPitch, ROW_MAJOR);
      FOR(down, DOWN)
        sums[down][across] = multiply_matrices(factors[down][part], right, sums[down][across]);
    }
}

// A weight is exp2(IN_POWERS(score − its row's reference)). A mask may be too large to multiply by
// log2(e), so only scores without one have that built in.
#ifdef MASK
#define IN_POWERS(gap) ((gap) * kLog2E)
const float kScorePerLog = 1.0;
#else
#define IN_POWERS(gap) (gap)
const float kScorePerLog = kLog2E;
#endif

// Adds the mask to a step's products, which become scores once they are multiplied by the result.
// Hides the keys that lie beyond the last, or ahead of a causal query.
float prepare_scores(inout Sums products[DOWN][ACROSS], uint head, int first_row, int first_column,
                     const bool rows_are_keys) {
  const int first_query = rows_are_keys ? first_column : first_row;
  const int last_key = rows_are_keys ? first_row + SUBGROUP_ROWS - 1 : first_column + STEP - 1;
#define FOR_EACH_SCORE(statement)                                                 \
  FOR(down, DOWN)                                                                 \
    FOR(across, ACROSS) FOR_EACH_ELEMENT(element) {                               \
        const int row = first_row + down * MATRIX_M + row_of(element);            \
        const int column = first_column + across * MATRIX_N + column_of(element); \
        const int query = rows_are_keys ? column : row;                           \
        const int key = rows_are_keys ? row : column;                             \
        float score = products[down][across][element];                            \
        statement;                                                                \
        products[down][across][element] = score;                                  \
      }
#ifdef MASK
  FOR_EACH_SCORE(score = score * parameters.scale +
                         LOAD(MASK, parameters.mask.address,
                              offset_of(parameters.mask, head, min(query, parameters.queries - 1)) +
                                  min(key, parameters.keys - 1) * parameters.mask.column_stride))
#endif
  if (last_key >= parameters.keys || CAUSAL != 0 && last_key > first_query) {
    FOR_EACH_SCORE(if (key >= parameters.keys || CAUSAL != 0 && key > query) score = -kInfinity)
  }
#ifdef MASK
  return 1.0;
#else
  return parameters.scale * kLog2E;
#endif
}

// The end of the keys that the queries below `end_query` see.
int keys_seen(int end_query) {
  return CAUSAL != 0 ? min(parameters.keys, end_query) : parameters.keys;
}
