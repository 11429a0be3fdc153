// A subgroup's cooperative matrices: Sums += Left × Right, of MATRIX_ROWS × MATRIX_COLUMNS ×
// MATRIX_DEPTH. The factors hold float16, or with IS_BFLOAT16 bfloat16; ELEMENT is that dtype.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#if IS_BFLOAT16
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#define ELEMENT bf16
#else
#define Element float16_t
#define ELEMENT f16
#endif

#define Left coopmat<Element, gl_ScopeSubgroup, MATRIX_ROWS, MATRIX_DEPTH, gl_MatrixUseA>
#define Right coopmat<Element, gl_ScopeSubgroup, MATRIX_DEPTH, MATRIX_COLUMNS, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, MATRIX_ROWS, MATRIX_COLUMNS, gl_MatrixUseAccumulator>

#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor
#define SUBGROUPS (WORKGROUP_SIZE / SUBGROUP_SIZE)
