// Flash attention's products without matrix units, in float32. See flash.glsl. ELEMENT is the
// dtype.
//
// SHARE lanes have the same four rows, and each takes a share of their features. So every number
// that a lane reads from shared memory serves four rows, and the scores never go there. A lane
// keeps the scores of one row, its own, and holds the rows in the order own ^ slot. Then every lane
// passes the same slots to the same partners.

#define DOWN 1
#define ACROSS STEP
#define MATRIX_M (CREWS * 4)
#define MATRIX_N 1
#define ROW_SUBGROUPS (WORKGROUP_SIZE / SUBGROUP_SIZE)
#define ROW_SUBGROUP gl_SubgroupID
// Neighbouring lanes are in different crews, since equal addresses cost shared memory least there.
#define CREWS (SUBGROUP_SIZE / SHARE)
#define PART (gl_SubgroupInvocationID / CREWS)
#define IS_FIRST_HOLDER (PART < 4)
#define QUADS (FEATURES / (4 * SHARE))
#define Sums float[1]
#define sums_of(value) float[1](value)
#define Operand vec4[4][QUADS]
#define Totals Operand
#define FOR_EACH_ELEMENT(name) FOR(name, 1)

shared vec4 blocks[2][BLOCK][FEATURES / 4];

int row_of(int element) { return int(gl_SubgroupInvocationID % CREWS * 4 + PART % 4); }
int column_of(int element) { return 0; }
void prepare_frame() {}
Sums combine_rows(Sums values, const bool is_sum) { return values; }

// What the lane that owns the row in this slot has.
float from_owner(float own, const int slot) {
  return slot == 0 ? own : subgroupShuffleXor(own, slot * CREWS);
}

void stash_vector(const int which, uint row, uint vector, uvec4 words) {
  const int quads = WIDEST_VECTOR(ELEMENT) / 4;
  FOR(quad, quads) blocks[which][row][vector * quads + quad] = QUAD_OF(ELEMENT, words, quad);
}

void load_rows(out Operand factors, Tensor tensor, uint head, int first_row, int rows,
               int features) {
  FOR(slot, 4) {
    FOR(quad, QUADS) {
      const uvec4 words = load_features(4, tensor, head, first_row + (row_of(0) ^ slot), rows,
                                        (quad * SHARE + PART) * 4, features);
      factors[slot][quad] = QUAD_OF(ELEMENT, words, 0);
    }
  }
}

void clear_rows(out Totals totals) {
  FOR(place, 4 * QUADS) totals[place / QUADS][place % QUADS] = vec4(0);
}

void scale_rows(inout Totals totals, Sums factors) {
  FOR(slot, 4) {
    const float factor = from_owner(factors[0], slot);
    FOR(quad, QUADS) totals[slot][quad] *= factor;
  }
}

void store_rows(Totals totals, Tensor tensor, uint head, int first_row, int rows, int features) {
  FOR(slot, 4) {
    const int row = first_row + (row_of(0) ^ slot);
    FOR(quad, QUADS) {
      const int feature = int(quad * SHARE + PART) * 4;
      if (row < rows && feature < features) {
        store_quad(tensor, offset_of(tensor, result_batch, head, row) + feature,
                   totals[slot][quad]);
      }
    }
  }
}

void multiply_rows(out Sums products[DOWN][ACROSS], Operand rows[DOWN], const int which,
                   int first) {
  FOR(across, ACROSS) {
    float shares[4];
    FOR(quad, QUADS) {
      const vec4 other = blocks[which][first + across][quad * SHARE + PART];
      FOR(component, 4) {
        FOR(slot, 4) {
          const float own = rows[0][slot][quad][component];
          shares[slot] =
              quad + component == 0 ? own * other[0] : fma(own, other[component], shares[slot]);
        }
      }
    }
    float total = shares[0] + from_owner(shares[1], 1) +
                  (from_owner(shares[2], 2) + from_owner(shares[3], 3));
    FOR(level, 4) {
      if (4 << level < SHARE) total += subgroupShuffleXor(total, (4 << level) * CREWS);
    }
    products[0][across][0] = total;
  }
}

void add_weighted(inout Totals totals[DOWN], Sums weights[DOWN][ACROSS], const int which,
                  int first) {
  FOR(across, ACROSS) {
    float factors[4];
    FOR(slot, 4) factors[slot] = from_owner(weights[0][across][0], slot);
    FOR(quad, QUADS) {
      const vec4 other = blocks[which][first + across][quad * SHARE + PART];
      FOR(slot, 4) totals[0][slot][quad] = fma(vec4(factors[slot]), other, totals[0][slot][quad]);
    }
  }
}
