// matrices.glsl without matrix units, for a launch whose kernel the driver has refused. It is slow,
// and serves only the work that was planned before that was known.
//
// Counted along the rows, element e of lane l is at place e × SUBGROUP_SIZE + l of its matrix.

#include "kernels/glsl/types.glsl"

#if IS_PORTABLE_VARIANT
#define to_element(value) CONVERT(ELEMENT, value)
#define Left float[MATRIX_M * MATRIX_K / SUBGROUP_SIZE]
#define Right float[MATRIX_K * MATRIX_N / SUBGROUP_SIZE]
#define Sums float[MATRIX_M * MATRIX_N / SUBGROUP_SIZE]
#define LeftArray(count) float[count][MATRIX_M * MATRIX_K / SUBGROUP_SIZE]
#define SumsArray(count) float[count][MATRIX_M * MATRIX_N / SUBGROUP_SIZE]

#define ROW_MAJOR 0
#define COLUMN_MAJOR 1

// Runs `statement` with each own element's number, and its line and its place in that line.
#define FOR_OWN_ELEMENTS(matrix, columns, order, statement)                       \
  for (uint own_ = 0; own_ < matrix.length(); ++own_) {                           \
    const uint place_ = own_ * SUBGROUP_SIZE + gl_SubgroupInvocationID;           \
    const uint line_ = order == ROW_MAJOR ? place_ / columns : place_ % columns;  \
    const uint along_ = order == ROW_MAJOR ? place_ % columns : place_ / columns; \
    statement;                                                                    \
  }

uint pack_elements(vec2 pair) {
  return PASTE(encode_, ELEMENT)(pair.x).x | PASTE(encode_, ELEMENT)(pair.y).x << 16;
}

uint factors_in(uvec4 vector) { return 8; }
uint factors_in(uint16_t bits) { return 1; }
float factor_in(uvec4 vector, uint along) { return COMPONENT(ELEMENT, vector, along % 8); }
float factor_in(uint16_t bits, uint along) { return COMPONENT(ELEMENT, uvec4(bits), 0); }

#define LOAD_FACTORS(matrix, columns, array, offset, pitch, order) \
  FOR_OWN_ELEMENTS(matrix, columns, order,                         \
                   matrix[own_] = factor_in(                       \
                       array[(offset) + line_ * (pitch) + along_ / factors_in(array[0])], along_))
#define LOAD_LEFT(matrix, array, offset, pitch, order) \
  LOAD_FACTORS(matrix, MATRIX_K, array, offset, pitch, order)
#define LOAD_RIGHT(matrix, array, offset, pitch, order) \
  LOAD_FACTORS(matrix, MATRIX_N, array, offset, pitch, order)
#define WORD_OF(array, offset, pitch) array[(offset) + line_ * (pitch) + along_ / 4][along_ % 4]
#define LOAD_SUMS(matrix, array, offset, pitch, order) \
  FOR_OWN_ELEMENTS(matrix, MATRIX_N, order,            \
                   matrix[own_] = uintBitsToFloat(WORD_OF(array, offset, pitch)))
#define STORE_SUMS(matrix, array, offset, pitch, order) \
  FOR_OWN_ELEMENTS(matrix, MATRIX_N, order,             \
                   WORD_OF(array, offset, pitch) = floatBitsToUint(matrix[own_]))
#define STORE_SUMS_AS_FLOATS(matrix, array, offset, pitch, order) \
  FOR_OWN_ELEMENTS(matrix, MATRIX_N, order,                       \
                   array[(offset) + line_ * (pitch) + along_] = matrix[own_])

Sums sums_of(float value) {
  Sums sums;
  for (int own = 0; own < sums.length(); ++own) sums[own] = value;
  return sums;
}
// Only a left factor with the shape of the sums is made element by element.
#define ZERO_LEFT sums_of(0.0)

Sums scale_sums(Sums sums, Sums factors) {
  for (int own = 0; own < sums.length(); ++own) sums[own] *= factors[own];
  return sums;
}
Sums scale_sums(Sums sums, float factor) { return scale_sums(sums, sums_of(factor)); }

// Lanes want different elements of each other's, so every element is passed round.
#define FETCH_FACTOR(factor, matrix, place)                                      \
  for (uint held = 0; held < matrix.length(); ++held) {                          \
    const float passed = subgroupShuffle(matrix[held], (place) % SUBGROUP_SIZE); \
    if (held == (place) / SUBGROUP_SIZE) factor = passed;                        \
  }

Sums multiply_matrices(Left left, Right right, Sums sums) {
  for (uint own = 0; own < sums.length(); ++own) {
    const uint place = own * SUBGROUP_SIZE + gl_SubgroupInvocationID;
    for (uint k = 0; k < MATRIX_K; ++k) {
      vec2 factors = vec2(0);
      FETCH_FACTOR(factors.x, left, place / MATRIX_N * MATRIX_K + k)
      FETCH_FACTOR(factors.y, right, k * MATRIX_N + place % MATRIX_N)
      sums[own] = fma(factors.x, factors.y, sums[own]);
    }
  }
  return sums;
}
#endif
