// A function of the elementwise engine: the factor that brings a norm down to its limit.

#include "kernels/glsl/maths.glsl"

Value map_renorm_scale_factor(Value norm, Value limit) {
  return norm > limit ? precise_divide(limit, norm + Value(1e-7lf)) : Value(1);
}
