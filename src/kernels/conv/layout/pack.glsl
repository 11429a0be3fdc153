// Copies elements into a dense (position, channel) matrix, with zeros for added channels.
//
// Each thread transposes CHANNEL_WIDTH channels by POSITION_WIDTH positions in its registers, so
// both sides move in vectors. BITS is their dtype, and RANK that of the source's positions.

#include "kernels/gemm/axis.glsl"
#include "kernels/glsl/types.glsl"

DECLARE_AXIS(Positions, RANK, 0)

struct Parameters {
  uint64_t destination;
  uint64_t source;
  Index position_count;
  Index channels;
  Index source_channels;
  Index channel_stride;
  Positions positions;
  Divisor channel_groups;
  uint channel_thread_bits;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const uint bits = parameters.channel_thread_bits;
  const uint thread = gl_LocalInvocationIndex;
  Index group = Index(group_index());
  const Index channel_group = peel(group, parameters.channel_groups);
  const Index channel =
      ((channel_group << bits) + Index(thread & (1u << bits) - 1)) * CHANNEL_WIDTH;
  const Index position =
      (group * Index(WORKGROUP_SIZE >> bits) + Index(thread >> bits)) * POSITION_WIDTH;
  if (position >= parameters.position_count || channel >= parameters.channels) return;

  const Index start = locate(parameters.positions, position).x;
  uvec4 lines[CHANNEL_WIDTH];
  [[unroll]] for (int component = 0; component < CHANNEL_WIDTH; ++component) {
    lines[component] = uvec4(0);
    if (channel + component < parameters.source_channels) {
      lines[component] = LOAD_VECTOR(BITS, POSITION_WIDTH, parameters.source,
                                     start + (channel + component) * parameters.channel_stride);
    }
  }
  [[unroll]] for (int step = 0; step < POSITION_WIDTH; ++step) {
    uvec4 words = uvec4(0);
    [[unroll]] for (int component = 0; component < CHANNEL_WIDTH; ++component) {
      SET_COMPONENT(BITS, words, component, COMPONENT(BITS, lines[component], step));
    }
    STORE_VECTOR(BITS, CHANNEL_WIDTH, parameters.destination,
                 (position + step) * parameters.channels + channel, words);
  }
}
