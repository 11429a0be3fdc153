// Multiplies the gradients in column 0 by a number, and sets a flag if any of them is not finite.

struct Settings {
  uint64_t factor_address;
  uint64_t flag_address;
};
#include "kernels/foreach/table.glsl"

void main() {
  find_chunk();
  const Value factor = LOAD(f32, parameters.settings.factor_address, 0);
  bool are_finite = true;
  FOR_EACH_VECTOR(position) {
    const uvec4 words = load_vector(0, position);
    uvec4 results = uvec4(0);
    [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
      const Value gradient = COMPONENT(COMMON, words, component);
      are_finite = are_finite && is_finite(gradient);
      SET_COMPONENT(COMMON, results, component, gradient * factor);
    }
    if (factor != 1) store_vector(0, position, results);
  }
  if (!are_finite) STORE(f32, parameters.settings.flag_address, 0, 1.0);
}
