// The work that timing.cpp measures, and the operands of its products.

#include "kernels/glsl/types.glsl"

struct Parameters {
  uint64_t target;
  uint64_t source;
  uint count;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const uint thread = group_index() * WORKGROUP_SIZE + gl_LocalInvocationIndex;
#if defined(STREAM)
  // Reverses `count` vectors and adds one, so each workgroup needs what another has written.
  [[unroll]] for (uint slot = 0; slot < SLOTS; ++slot) {
    const uint vector = thread + (group_index() * (SLOTS - 1) + slot) * WORKGROUP_SIZE;
    const uvec4 words = LOAD_VECTOR(i32, 4, parameters.source, 4 * (parameters.count - 1 - vector));
    STORE_VECTOR(i32, 4, parameters.target, 4 * vector, words + 1);
  }
#elif defined(MULTIPLY_ADDS)
  // `count` rounds of CHAINS × LINKS.
  VALUE_TYPE(ELEMENT) chains[CHAINS];
  const VALUE_TYPE(ELEMENT) factor = 1 / float(thread + 3);
  [[unroll]] for (int chain = 0; chain < CHAINS; ++chain)
    chains[chain] = chain;
  [[dont_unroll]] for (uint round = 0; round < parameters.count; ++round) {
    [[unroll]] for (int link = 0; link < CHAINS * LINKS; ++link) {
      chains[link % CHAINS] = fma(chains[link % CHAINS], factor, factor);
    }
  }
  [[unroll]] for (int chain = 1; chain < CHAINS; ++chain)
    chains[0] += chains[chain];
  if (chains[0] < 0) STORE(f32, parameters.target, 0, chains[0]);
#else
  // Element n of the pattern, which timing.cpp works out too.
  if (thread < parameters.count) {
    STORE(ELEMENT, parameters.target, thread, int((thread * 2654435761u >> 13) % 3) - 1);
  }
#endif
}
