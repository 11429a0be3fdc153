// The ends of a dtype's value type, which for floats are infinite: LOWEST(T) and HIGHEST(T).

#include "kernels/glsl/types.glsl"

#define HIGHEST_int 0x7fffffff
#define HIGHEST_int64_t 0x7fffffffffffffffl
#define HIGHEST_float uintBitsToFloat(0x7f800000u)
#define HIGHEST_double uint64BitsToDouble(0x7ff0000000000000ul)

#define HIGHEST(T) (IS_SAME(T, bool8) ? VALUE_TYPE(T)(1) : PASTE(HIGHEST_, VALUE_TYPE(T)))
#define LOWEST(T) \
  (IS_SAME(T, bool8) ? VALUE_TYPE(T)(0) : -HIGHEST(T) - VALUE_TYPE(T)(IS_FLOAT(T) ? 0 : 1))
