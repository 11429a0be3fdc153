// Flash attention's products on the matrix units. See flash.glsl.
//
// SHARE neighbouring subgroups have the same rows, and each takes a share of their features, so
// that large heads fit the registers. They add up their scores through shared memory.
//
// Vulkan does not say which elements of a matrix a lane holds, so the kernels find out by loading a
// matrix of places. With SUMS_AS_FACTORS, a result becomes a factor without leaving its lane.

#define ROW_SUBGROUPS (SUBGROUPS / SHARE)
#define ROW_SUBGROUP (gl_SubgroupID / SHARE)
#define IS_FIRST_HOLDER (gl_SubgroupID % SHARE == 0)
#define ACROSS (STEP / MATRIX_N)
#define OWN_FEATURES (FEATURES / SHARE)
#define FIRST_FEATURE (gl_SubgroupID % SHARE * OWN_FEATURES)
#define FEATURE_FACTORS (OWN_FEATURES / MATRIX_K)
#define FEATURE_SUMS (OWN_FEATURES / MATRIX_N)
#define Operand LeftArray(FEATURE_FACTORS)
#define Totals SumsArray(FEATURE_SUMS)
#define FOR_EACH_ELEMENT(name) FOR(name, places.length())

// Shared memory is counted in vectors. The spare one spreads rows over all banks.
const uint kPitch = FEATURES / 8 + 1;
const uint kOwnVectors = OWN_FEATURES / 8;
const uint kBlockVectors = BLOCK * kPitch;
const uint kSumsPitch = MATRIX_N / 4 + 1;
const uint kSlots = SHARE > 1 ? DOWN * ACROSS : 1;

// Before the first block, each subgroup's rows pass through the same memory.
shared uvec4 blocks[max(2 * kBlockVectors, SUBGROUPS * MATRIX_M * (kOwnVectors + 1))];
// kSlots matrices of sums for each subgroup.
shared uvec4 scratch[SUBGROUPS * kSlots * MATRIX_M * kSumsPitch];
#if !SUMS_AS_FACTORS
shared uint16_t factor_scratch[SUBGROUPS * MATRIX_M * STEP];
#endif

Sums places;  // Each element holds its own row × MATRIX_N + column.

int row_of(int element) { return int(floatBitsToUint(places[element]) % 256 / MATRIX_N); }
int column_of(int element) { return int(floatBitsToUint(places[element]) % MATRIX_N); }
uint scratch_slot(uint subgroup, uint slot) {
  return (subgroup * kSlots + slot) * MATRIX_M * kSumsPitch;
}
uint scratch_row(uint row) { return scratch_slot(gl_SubgroupID, 0) + row * kSumsPitch; }

void prepare_frame() {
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
  FOR_EACH_ELEMENT(element) {
    values[element] = uintBitsToFloat(scratch[scratch_row(row_of(element))].x);
  }
  subgroupBarrier();
  return values;
}

void stash_vector(const int which, uint row, uint vector, uvec4 words) {
  blocks[which * kBlockVectors + row * kPitch + vector] = words;
}

void load_rows(out Operand factors, Tensor tensor, uint head, int first_row, int rows,
               int features) {
  const uint pitch = kOwnVectors + 1;
  const uint strip = gl_SubgroupID * MATRIX_M * pitch;
  [[unroll]] for (uint first = 0; first < MATRIX_M * kOwnVectors; first += SUBGROUP_SIZE) {
    const uint row = (first + gl_SubgroupInvocationID) / kOwnVectors;
    const uint vector = (first + gl_SubgroupInvocationID) % kOwnVectors;
    if (MATRIX_M * kOwnVectors % SUBGROUP_SIZE == 0 || row < MATRIX_M) {
      blocks[strip + row * pitch + vector] = load_features(
          8, tensor, head, first_row + int(row), rows, FIRST_FEATURE + vector * 8, features);
    }
  }
  subgroupBarrier();
  FOR(part, FEATURE_FACTORS) {
    LOAD_LEFT(factors[part], blocks, strip + part * (MATRIX_K / 8), pitch, ROW_MAJOR);
  }
  subgroupBarrier();
}

void clear_rows(out Totals totals) {
  FOR(part, FEATURE_SUMS) totals[part] = sums_of(0);
}

void scale_rows(inout Totals totals, Sums factors) {
  FOR(part, FEATURE_SUMS) totals[part] = scale_sums(totals[part], factors);
}

void store_rows(Totals totals, Tensor tensor, uint head, int first_row, int rows, int features) {
  const uint quads = MATRIX_N / 4;
  FOR(part, FEATURE_SUMS) {
    STORE_SUMS(totals[part], scratch, scratch_row(0), kSumsPitch, ROW_MAJOR);
    subgroupBarrier();
    [[unroll]] for (uint first = 0; first < MATRIX_M * quads; first += SUBGROUP_SIZE) {
      const uint row = (first + gl_SubgroupInvocationID) / quads;
      const uint quad = (first + gl_SubgroupInvocationID) % quads;
      const int feature = int(FIRST_FEATURE + part * MATRIX_N + quad * 4);
      if (row < MATRIX_M && first_row + int(row) < rows && feature < features) {
        store_quad(tensor, offset_of(tensor, result_batch, head, first_row + int(row)) + feature,
                   uintBitsToFloat(scratch[scratch_row(row) + quad]));
      }
    }
    subgroupBarrier();
  }
}

// Every sharer adds the shares in one order, so that all get the same scores.
void add_shares(inout Sums products[DOWN][ACROSS]) {
#if SHARE > 1
  FOR(slot, kSlots) {
    STORE_SUMS(products[slot / ACROSS][slot % ACROSS], scratch, scratch_slot(gl_SubgroupID, slot),
               kSumsPitch, ROW_MAJOR);
  }
  barrier();
  FOR(slot, kSlots) {
    FOR(other, SHARE == 2 ? 1 : SHARE) {
      Sums share;
      LOAD_SUMS(share, scratch,
                scratch_slot(SHARE == 2 ? gl_SubgroupID ^ 1 : ROW_SUBGROUP * SHARE + other, slot),
                kSumsPitch, ROW_MAJOR);
      FOR_EACH_ELEMENT(element) {
        products[slot / ACROSS][slot % ACROSS][element] =
            share[element] +
            (SHARE == 2 || other > 0 ? products[slot / ACROSS][slot % ACROSS][element] : 0);
      }
    }
  }
  barrier();
#endif
}

// The products of the subgroup's rows with the rows of a streamed tensor from `first` on.
void multiply_rows(out Sums products[DOWN][ACROSS], Operand rows[DOWN], const int which,
                   int first) {
  FOR(slot, DOWN * ACROSS) products[slot / ACROSS][slot % ACROSS] = sums_of(0);
  FOR(part, FEATURE_FACTORS) {
    FOR(across, ACROSS) {
      const uint start =
          which * kBlockVectors + (first + across * MATRIX_N) * kPitch + FIRST_FEATURE / 8;
      Right right;
      LOAD_RIGHT(right, blocks, start + part * (MATRIX_K / 8), kPitch, COLUMN_MAJOR);
      FOR(down, DOWN) {
        products[down][across] = multiply_matrices(rows[down][part], right, products[down][across]);
      }
    }
  }
  add_shares(products);
}

// Adds the rows of a streamed tensor from `first` on, each times its weight.
void add_weighted(inout Totals totals[DOWN], Sums weights[DOWN][ACROSS], const int which,
                  int first) {
  Left factors[DOWN][STEP / MATRIX_K];
  FOR(down, DOWN) {
#if SUMS_AS_FACTORS
    FOR(across, ACROSS) {
      factors[down][across] = ZERO_LEFT;
      FOR_EACH_ELEMENT(element) {
        factors[down][across][element] = to_element(weights[down][across][element]);
      }
    }
#else
    const uint strip = gl_SubgroupID * MATRIX_M * STEP;
    FOR(across, ACROSS) {
      FOR_EACH_ELEMENT(element) {
        factor_scratch[strip + row_of(element) * STEP + across * MATRIX_N + column_of(element)] =
            uint16_t(PASTE(encode_, ELEMENT)(weights[down][across][element]).x);
      }
    }
    subgroupBarrier();
    FOR(part, STEP / MATRIX_K) {
      LOAD_LEFT(factors[down][part], factor_scratch, strip + part * MATRIX_K, STEP, ROW_MAJOR);
    }
    subgroupBarrier();
#endif
  }
  FOR(part, STEP / MATRIX_K) {
    FOR(across, FEATURE_SUMS) {
      const uint start =
          which * kBlockVectors + (first + part * MATRIX_K) * kPitch + FIRST_FEATURE / 8;
      Right right;
      LOAD_RIGHT(right, blocks, start + across * (MATRIX_N / 8), kPitch, ROW_MAJOR);
      FOR(down, DOWN) {
        totals[down][across] = multiply_matrices(factors[down][part], right, totals[down][across]);
      }
    }
  }
}
