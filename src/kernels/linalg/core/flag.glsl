// A function of the elementwise engine that marks the matrices on which no iteration can converge.

#include "kernels/glsl/maths.glsl"

Value map_flag_non_finite(Value largest, Value info, Value code) {
  return is_finite(largest) ? info : code;
}
