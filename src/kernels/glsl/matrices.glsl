// A subgroup's cooperative matrices: Sums += Left × Right, of MATRIX_M × MATRIX_N ×
// MATRIX_K. The factors hold float16, or with IS_BFLOAT16 bfloat16; ELEMENT is that dtype.
//
//   LOAD_LEFT, LOAD_RIGHT, LOAD_SUMS, STORE_SUMS (matrix, array, offset, pitch, layout)
//   STORE_SUMS_AS_FLOATS, for an array of floats and not of vectors
//   sums_of(value), multiply_matrices(left, right, sums), scale_sums(sums, sums or a number)
//   to_element(value), and pack_elements(pair), which rounds two floats into a word
//
// A lane's elements of a matrix are indexed as those of an array.

#if IS_BFLOAT16
#define ELEMENT bf16
#else
#define ELEMENT f16
#endif
#define SUBGROUPS (WORKGROUP_SIZE / SUBGROUP_SIZE)

#if !IS_PORTABLE_VARIANT
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#if IS_BFLOAT16
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
// A driver's own conversion may truncate, as NVIDIA's does. This rounds ties away from zero, which
// takes a third of the instructions of rounding them to even. The bound keeps NaN from wrapping.
uint nearest_bits(float value) { return min(floatBitsToInt(value), 0x7fff0000) + 0x8000 >> 16; }
#define to_element(value) uintBitsToBFloat16EXT(uint16_t(nearest_bits(value)))
uint pack_elements(vec2 pair) { return nearest_bits(pair.x) & 0xffff | nearest_bits(pair.y) << 16; }
#else
#define Element float16_t
#define to_element float16_t
uint pack_elements(vec2 pair) { return packFloat2x16(f16vec2(pair)); }
#endif

#define Left coopmat<Element, gl_ScopeSubgroup, MATRIX_M, MATRIX_K, gl_MatrixUseA>
#define Right coopmat<Element, gl_ScopeSubgroup, MATRIX_K, MATRIX_N, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>
#define LeftArray(count) Left[count]
#define SumsArray(count) Sums[count]

#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor
#define LOAD_LEFT coopMatLoad
#define LOAD_RIGHT coopMatLoad
#define LOAD_SUMS coopMatLoad
#define STORE_SUMS coopMatStore
#define STORE_SUMS_AS_FLOATS coopMatStore
#define ZERO_LEFT Left(Element(0.0))
#define sums_of Sums
#define multiply_matrices coopMatMulAdd
#define scale_sums(sums, factors) ((sums) * (factors))
#endif

#include "kernels/glsl/portable_matrices.glsl"
