// How a generated kernel reaches its operands. It names each by the number of its parameter word.
//
// A run is RUN_LANES consecutive elements, which are moved as aligned packets. An index of a run is
// a multiple of RUN_LANES.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

#define FOR_EACH_SLOT [[unroll]] for (int slot = 0; slot < RUN_SLOTS; ++slot)
#define FOR_EACH_LANE [[unroll]] for (int lane = 0; lane < RUN_LANES; ++lane)

#define PACKET_LANES(T) (RUN_LANES * SIZE(T) > 16 ? 16 / SIZE(T) : RUN_LANES)
#define RUN_PACKETS(T) (RUN_LANES / PACKET_LANES(T))
#define FOR_EACH_PACKET(T) [[unroll]] for (int packet = 0; packet < RUN_PACKETS(T); ++packet)

#define CLEAR_RUN(T, run) FOR_EACH_PACKET(T) run[packet] = uvec4(0)
#define FETCH_RUN(T, run, word, index) \
  FOR_EACH_PACKET(T)                   \
  run[packet] = LOAD_PACKET(T, PACKET_LANES(T), WORD(word), (index) + packet * PACKET_LANES(T))
#define STORE_RUN(T, run, word, index) \
  FOR_EACH_PACKET(T)                   \
  STORE_PACKET(T, PACKET_LANES(T), WORD(word), (index) + packet * PACKET_LANES(T), run[packet])

// The lane `lane` of a run.
#define RUN_LANE(T, run) LANE(T, run[lane / PACKET_LANES(T)], lane % PACKET_LANES(T))
#define SET_RUN_LANE(T, run, value) \
  SET_LANE(T, run[lane / PACKET_LANES(T)], lane % PACKET_LANES(T), value)
