// What the flash attention kernels share. Their includer defines TENSORS, its tensors' parameters,
// and ROWS_ARE_KEYS.
//
// Each subgroup keeps some rows in its registers: queries, or keys for the keys' gradient. The
// other side's two tensors stream through shared memory in blocks of BLOCK columns, which are
// fetched while the block before is in use, and are multiplied STEP columns at a time. Rows have
// FEATURES features. With SPLIT, a workgroup takes only a span of the columns, and the results have
// a batch for each span.
//
// MASK, if it is defined, is the dtype of a mask that is added to the scores. With SUMMARISED, a
// byte for each tile and block says what the mask holds there: see mask_summary.glsl. With BANDED
// and SEQUENCES, see problem.h; positions then count through all sequences.
//
// The file FRAME does the products, on matrix units or in registers. The first needs the file
// MATRICES. It gives each lane DOWN × ACROSS `Sums` of scores, of MATRIX_M × MATRIX_N each, and
// declares the types `Operand` and `Totals` for the MATRIX_M rows of a factor and of a result. Of
// the lanes that hold one score, IS_FIRST_HOLDER is true in one.

#include MATRICES
#include "kernels/attention/dropout.glsl"
#include "kernels/attention/tensors.glsl"

#ifndef IS_FLEX
#define CHANGES_SCORES 0
#define FINDS_MAXIMA 0
#endif
#if defined(MASK) || CHANGES_SCORES
#define ADJUSTS_SCORES
#endif

struct Parameters {
  TENSORS
#ifdef MASK
  Tensor mask;
#endif
#if SUMMARISED
  Tensor summary;
#endif
  uint64_t log_sums;
  uint64_t means;
#ifdef ADJUSTS_SCORES
  uint64_t shares;  // What makes each query's weights sum to one. The queries' gradient finds it.
#endif
#if SEQUENCES
  uint64_t starts[2];  // Of the queries, and of the keys.
  uint64_t key_counts;
#endif
#if BANDED
  int keys_before;
  int keys_after;
  int aligns_ends;
#endif
  uint tiles;
  uint section_bits;
  uint key_heads;
  uint shared_heads;  // Query heads for each key head.
  int queries;
  int keys;
  int key_features;
  int value_features;
#if SPLIT
  uint batches;
  int span;
#endif
  float scale;
  float kept_scale;
  Dropout dropout;
#ifdef IS_FLEX
  uint64_t maxima;
  Tensor blocks;
  Divisor block_queries;
  Divisor block_keys;
#endif
};
#include "gpu/compiler/parameters.glsl"

uint batch;
uint result_batch;
int tile_start;
int first_column;
int end_column;

// The queries and keys of this item or sequence.
#if SEQUENCES
ivec2 starts;
ivec2 ends;
#else
#define starts ivec2(0)
#define ends ivec2(parameters.queries, parameters.keys)
#endif
#define QUERY_END ends.x
#define KEY_END ends.y

// The least and the most by which a key's position may exceed that of a query which sees it.
#if BANDED
int lowest_gap;
int highest_gap;
#else
#define highest_gap 0
#endif
#define HAS_HIGHEST_GAP (CAUSAL != 0 || BANDED != 0)

// Zero beyond the tensor's rows and features.
uvec4 load_features(const int count, Tensor tensor, uint head, int row, int rows, uint first,
                    int features) {
  uvec4 words = uvec4(0);
  if (row < rows && first < features) {
    words = LOAD_VECTOR(ELEMENT, count, tensor.address,
                        offset_of(tensor, batch, head, row) + Index(first));
  }
  return words;
}

#include FRAME

#define SUBGROUP_ROWS (DOWN * MATRIX_M)
#define TILE_ROWS (ROW_SUBGROUPS * SUBGROUP_ROWS)
#define FOR_EACH_SCORE  \
  FOR(down, DOWN)       \
    FOR(across, ACROSS) \
      FOR_EACH_ELEMENT(element)
#define SCORE_ROW (down * MATRIX_M + row_of(element))
#define SCORE_COLUMN (across * MATRIX_N + column_of(element))

#if SEQUENCES
// A malformed sequence is reported, and counts as empty.
void choose_sequence(uint number) {
  FOR(side, 2) {
    starts[side] = LOAD(i32, parameters.starts[side], number);
    ends[side] = LOAD(i32, parameters.starts[side], number + 1);
  }
  if (COUNTS_KEYS != 0) KEY_END = starts.y + LOAD(i32, parameters.key_counts, number);
  const ivec2 totals = ivec2(parameters.queries, parameters.keys);
  FOR(side, 2) {
    const int end = side == ROWS_ARE_KEYS
                        ? min(totals[side], starts[side] + int(parameters.tiles) * TILE_ROWS)
                        : totals[side];
    if (starts[side] >= 0 && starts[side] <= ends[side] && ends[side] <= end) continue;
    report_fault(FAULT_SEQUENCE, starts[side], ends[side]);
    starts = ends = ivec2(0);
  }
  batch = result_batch = 0;
}
#endif

// Returns the subgroup's first row, and gives its head. Under a causal mask the last queries and
// the first keys have the most work. Those start first, for a section of heads at a time.
int choose_rows(uint heads, out uint head) {
  const uint number = group_index() >> parameters.section_bits;
  const uint section = number / parameters.tiles;
  const uint tile = number - section * parameters.tiles;
  const uint all_heads = group_index() + (section - number << parameters.section_bits);
  batch = result_batch = all_heads / heads;
  head = all_heads - batch * heads;
#if SEQUENCES
  choose_sequence(batch);
#endif
  tile_start = starts[ROWS_ARE_KEYS] +
               int(ROWS_ARE_KEYS != 0 ? tile : parameters.tiles - 1 - tile) * TILE_ROWS;
  first_column =
      ROWS_ARE_KEYS != 0 && CAUSAL != 0 ? tile_start / BLOCK * BLOCK : starts[1 - ROWS_ARE_KEYS];
  end_column = ends[1 - ROWS_ARE_KEYS];
  if (ROWS_ARE_KEYS == 0 && CAUSAL != 0) end_column = min(end_column, tile_start + TILE_ROWS);
  if (SEQUENCES != 0 && tile_start >= ends[ROWS_ARE_KEYS]) end_column = 0;
#if BANDED
  const int shift = parameters.aligns_ends != 0 ? KEY_END - QUERY_END : starts.y - starts.x;
  lowest_gap = shift - parameters.keys_before;
  highest_gap = shift + parameters.keys_after;
  const ivec2 reach =
      ROWS_ARE_KEYS != 0 ? -ivec2(highest_gap, lowest_gap) : ivec2(lowest_gap, highest_gap);
  first_column += max(tile_start + reach.x - first_column, 0) / BLOCK * BLOCK;
  end_column = min(end_column, tile_start + TILE_ROWS + reach.y);
#endif
#if SPLIT
  const int split = int(result_batch / parameters.batches);
  batch -= split * parameters.batches;
  first_column = max(first_column, split * parameters.span);
  end_column = min(end_column, (split + 1) * parameters.span);
#endif
  return tile_start + int(ROW_SUBGROUP) * SUBGROUP_ROWS;
}

// The end of the keys that a subgroup of queries must work on. One past the last query only helps
// to fetch. Subgroups that wait for each other take the same steps.
int own_end_key(int first_row) {
  if (ROW_SUBGROUPS < WORKGROUP_SIZE / SUBGROUP_SIZE) return end_column;
  if (first_row >= QUERY_END) return 0;
  return HAS_HIGHEST_GAP ? min(end_column, first_row + SUBGROUP_ROWS + highest_gap) : end_column;
}

// The number of a head's first query among all queries.
Index first_query_of(uint item, uint head) {
  return (Index(item) * Index(parameters.key_heads * parameters.shared_heads) + Index(head)) *
         parameters.queries;
}

#define HIDDEN 0
#define SHOWN 1
#define MIXED 2

#include "kernels/attention/modifiers.glsl"

int summary_of(uint head, int block) {
#if SUMMARISED
  const ivec2 place = ivec2(tile_start / TILE_ROWS, block / BLOCK);
  return LOAD(u8, parameters.summary.address,
              offset_of(parameters.summary, batch, head, place[ROWS_ARE_KEYS]) +
                  place[1 - ROWS_ARE_KEYS] * parameters.summary.column_stride);
#elif defined(IS_FLEX)
  return ROWS_ARE_KEYS != 0
             ? summary_of_blocks(head, ivec2(block, tile_start), ivec2(BLOCK, TILE_ROWS))
             : summary_of_blocks(head, ivec2(tile_start, block), ivec2(TILE_ROWS, BLOCK));
#else
  return MIXED;
#endif
}

// The first block from `block` on that the mask does not hide. Each lane looks at one.
int visible_block(uint head, int block) {
#if SUMMARISED || defined(IS_FLEX)
  for (; block < end_column; block += SUBGROUP_SIZE * BLOCK) {
    const int own = block + int(gl_SubgroupInvocationID) * BLOCK;
    const uvec4 found = subgroupBallot(own >= end_column || summary_of(head, own) != HIDDEN);
    if (subgroupBallotBitCount(found) > 0) return block + int(subgroupBallotFindLSB(found)) * BLOCK;
  }
#endif
  return block;
}

#define VECTOR_WIDTH WIDEST_VECTOR(ELEMENT)
const uint kVectors = FEATURES / VECTOR_WIDTH;
const uint kPasses = (BLOCK * kVectors + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE;

uvec4 fetched[2][kPasses];

// Tensor 0 has the keys' features, and tensor 1 the values'.
void fetch_block(Tensor first, Tensor second, uint head, int block, int end) {
  FOR(pass, kPasses) {
    const uint place = gl_LocalInvocationIndex + pass * WORKGROUP_SIZE;
    const int row = block + int(place / kVectors);
    const uint feature = place % kVectors * VECTOR_WIDTH;
    fetched[0][pass] =
        load_features(VECTOR_WIDTH, first, head, row, end, feature, parameters.key_features);
    fetched[1][pass] =
        load_features(VECTOR_WIDTH, second, head, row, end, feature, parameters.value_features);
  }
}

// The caller follows this with a barrier.
void stash_block() {
  barrier();
  FOR(pass, kPasses) {
    const uint place = gl_LocalInvocationIndex + pass * WORKGROUP_SIZE;
    if (BLOCK * kVectors % WORKGROUP_SIZE == 0 || place < BLOCK * kVectors) {
      FOR(which, 2) stash_vector(which, place / kVectors, place % kVectors, fetched[which][pass]);
    }
  }
}

// A weight is exp2(IN_POWERS(score − its row's reference)). A mask may be too large to multiply by
// log2(e), so only scores without one have that built in.
#ifdef ADJUSTS_SCORES
#define IN_POWERS(gap) ((gap) * kLog2E)
const float kScorePerLog = 1.0;
#else
#define IN_POWERS(gap) (gap)
const float kScorePerLog = kLog2E;
#endif

// Adds the mask to a step's products, which become scores once they are multiplied by the result.
// Hides the keys that lie beyond the last, or outside a query's band.
float prepare_scores(inout Sums products[DOWN][ACROSS], uint head, int first_row, int column,
                     bool is_mixed) {
#define SCORE_QUERY (ROWS_ARE_KEYS != 0 ? column + SCORE_COLUMN : first_row + SCORE_ROW)
#define SCORE_KEY (ROWS_ARE_KEYS != 0 ? first_row + SCORE_ROW : column + SCORE_COLUMN)
#ifdef MASK
  FOR_EACH_SCORE { products[down][across][element] *= parameters.scale; }
  if (is_mixed) {
    FOR_EACH_SCORE {
      products[down][across][element] +=
          LOAD(MASK, parameters.mask.address,
               offset_of(parameters.mask, batch, head, min(SCORE_QUERY, QUERY_END - 1)) +
                   min(SCORE_KEY, KEY_END - 1) * parameters.mask.column_stride);
    }
  }
#elif CHANGES_SCORES
  FOR_EACH_SCORE {
    const bool is_used = is_shown(head, SCORE_QUERY, SCORE_KEY, is_mixed);
    const float score = modify_score(is_used, int(batch), int(head), SCORE_QUERY, SCORE_KEY,
                                     products[down][across][element] * parameters.scale);
    products[down][across][element] = is_used ? score : -kInfinity;
  }
#elif defined(IS_FLEX)
  if (is_mixed) {
    FOR_EACH_SCORE {
      if (!is_shown(head, SCORE_QUERY, SCORE_KEY, true))
        products[down][across][element] = -kInfinity;
    }
  }
#endif
#if BANDED
  const ivec2 corner = ROWS_ARE_KEYS != 0 ? ivec2(column + STEP - 1, first_row)
                                          : ivec2(first_row + SUBGROUP_ROWS - 1, column);
  if (corner.y - corner.x < lowest_gap) {
    FOR_EACH_SCORE {
      if (SCORE_KEY - SCORE_QUERY < lowest_gap) products[down][across][element] = -kInfinity;
    }
  }
#endif
  const int first_query = ROWS_ARE_KEYS != 0 ? column : first_row;
  const int last_key = ROWS_ARE_KEYS != 0 ? first_row + SUBGROUP_ROWS - 1 : column + STEP - 1;
  if (last_key >= KEY_END || HAS_HIGHEST_GAP && last_key > first_query + highest_gap) {
    FOR_EACH_SCORE {
      if (SCORE_KEY >= KEY_END || HAS_HIGHEST_GAP && SCORE_KEY > SCORE_QUERY + highest_gap)
        products[down][across][element] = -kInfinity;
    }
  }
#ifdef ADJUSTS_SCORES
  return 1.0;
#else
  return parameters.scale * kLog2E;
#endif
}

// Takes the gradients of a step's scores back through modify_score. `products` are the unchanged
// ones. The keys' pass has each weight's final value, so it adds to the other gradients.
void unmodify_gradients(inout Sums gradients[DOWN][ACROSS], Sums products[DOWN][ACROSS], uint head,
                        int first_row, int column) {
#if CHANGES_SCORES && defined(IS_BACKWARD)
  FOR_EACH_SCORE {
    const float given = gradients[down][across][element];
    const bool is_used = is_nonzero(given) && SCORE_QUERY < QUERY_END && SCORE_KEY < KEY_END;
    const float gradient = score_gradient(is_used, int(batch), int(head), SCORE_QUERY, SCORE_KEY,
                                          products[down][across][element] * parameters.scale, given,
                                          ROWS_ARE_KEYS != 0 && IS_FIRST_HOLDER);
    gradients[down][across][element] = is_used ? gradient : 0;
  }
#endif
}
