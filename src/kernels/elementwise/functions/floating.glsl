// Opens a file of map functions that need the maths library. For floats it makes `Float` the map's
// value type.

#include "kernels/glsl/types.glsl"

// A fused kernel includes this once for each dtype.
#undef Float
#undef FLOAT_BITS
#undef sufficient_exp
#undef sufficient_reciprocal

#if IS_FLOAT(COMMON)
#include "kernels/glsl/maths.glsl"

#define Float Value
#if SIZE(COMMON) == 8
#define FLOAT_BITS 64
#else
#define FLOAT_BITS 32
#endif
#define SHORT_RESULTS (SIZE(COMMON) == 2)

// As precise as the result's dtype needs. For 16-bit floats that keeps kernels bound by memory.
#if SHORT_RESULTS
#define sufficient_exp exp
#define sufficient_reciprocal rough_reciprocal
#else
#define sufficient_exp precise_exp
#define sufficient_reciprocal quick_reciprocal
#endif

Value logistic(Value x) { return sufficient_reciprocal(1 + sufficient_exp(-x)); }
#endif
