// Copies elements into a dense (position, channel) matrix, with zeros for added channels.
//
// Each thread transposes CHANNEL_LANES channels by POSITION_LANES positions in its registers, so
// both sides move in packets. BITS is their dtype, and RANK that of the source's positions.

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
  const Index channel = ((channel_group << bits) + Index(thread & (1u << bits) - 1)) * CHANNEL_LANES;
  const Index position =
      (group * Index(WORKGROUP_SIZE >> bits) + Index(thread >> bits)) * POSITION_LANES;
  if (position >= parameters.position_count || channel >= parameters.channels) return;

  const Index start = locate(parameters.positions, position).x;
  uvec4 lines[CHANNEL_LANES];
  [[unroll]] for (int lane = 0; lane < CHANNEL_LANES; ++lane) {
    lines[lane] = uvec4(0);
    if (channel + lane < parameters.source_channels) {
      lines[lane] = LOAD_PACKET(BITS, POSITION_LANES, parameters.source,
                                start + (channel + lane) * parameters.channel_stride);
    }
  }
  [[unroll]] for (int step = 0; step < POSITION_LANES; ++step) {
    uvec4 words = uvec4(0);
    [[unroll]] for (int lane = 0; lane < CHANNEL_LANES; ++lane) {
      SET_LANE(BITS, words, lane, LANE(BITS, lines[lane], step));
    }
    STORE_PACKET(BITS, CHANNEL_LANES, parameters.destination,
                 (position + step) * parameters.channels + channel, words);
  }
}
