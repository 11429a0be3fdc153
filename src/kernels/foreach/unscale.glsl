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
  FOR_EACH_PACKET(position) {
    const uvec4 words = load_packet(0, position);
    uvec4 results = uvec4(0);
    [[unroll]] for (int lane = 0; lane < LANES; ++lane) {
      const Value gradient = LANE(COMMON, words, lane);
      are_finite = are_finite && is_finite(gradient);
      SET_LANE(COMMON, results, lane, gradient * factor);
    }
    if (factor != 1) store_packet(0, position, results);
  }
  if (!are_finite) STORE(f32, parameters.settings.flag_address, 0, 1.0);
}
