// A (batch, head, position, feature) operand of attention. The kernel half of operands.h.

#include "kernels/fusion/epilogue_hook.glsl"
#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/loops.glsl"
#include "kernels/glsl/types.glsl"

struct Tensor {
  uint64_t address;
  Index batch_stride;
  Index head_stride;
  Index row_stride;
  Index column_stride;
};

const float kLog2E = 1.4426950408889634;
const float kInfinity = uintBitsToFloat(0x7f800000u);
const float kLargestFloat = 3.4028234663852886e38;

#ifdef IS_FLEX
#define NO_LOG_SUM -kInfinity
#else
#define NO_LOG_SUM 0.0
#endif

Index offset_of(Tensor tensor, uint batch, uint head, int row) {
  return Index(batch) * tensor.batch_stride + Index(head) * tensor.head_stride +
         row * tensor.row_stride;
}

// Four components, from the `quad`th four on.
#define QUAD_OF(T, words, quad)                                              \
  vec4(COMPONENT(T, words, (quad) * 4), COMPONENT(T, words, (quad) * 4 + 1), \
       COMPONENT(T, words, (quad) * 4 + 2), COMPONENT(T, words, (quad) * 4 + 3))

#ifdef RESULT
#define EPILOGUE_WIDTH 4

void store_quad(Tensor tensor, Index offset, vec4 values) {
  uvec4 words = uvec4(0);
  FOR(component, 4) SET_COMPONENT(RESULT, words, component, values[component]);
  STORE_VECTOR(RESULT, 4, tensor.address, offset, apply_epilogue(words, offset));
}
#endif
